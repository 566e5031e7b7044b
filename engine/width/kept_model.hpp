// What a trial keeps: h with its scaling, which apply to any rows, and its learning curve.
#pragma once

#include <span>
#include <vector>

#include "engine/width/training.hpp"

namespace latentsweep::engine {

struct Encoder {
  kernels::MlpShape shape;
  std::vector<float> weights;

  // h of scaled rows. It runs in float64, so that a device changes the result only by rounding.
  Matrix apply(const Matrix& x, const kernels::Backend& backend) const;
};

// `data` is null for generated data.
Arrays keep_model(const Encoder& h, std::span<const Scaling> scalings, const Dataset* data);
void keep_curve(std::span<const Checkpoint> curve, Arrays& kept);

// These throw DamagedModel where the arrays are not such a model.
Encoder kept_encoder(const Arrays& kept);
Scaling kept_scaling(const Arrays& kept, Index recording);
std::vector<Checkpoint> kept_curve(const Arrays& kept);

// The given rows of the data that the model was trained on, each under its recording's scaling.
// They are in ascending order.
Matrix scaled_rows(const Arrays& kept, const Dataset& data, std::span<const Index> rows);

// New rows, which hold every feature that the study was given, under the scaling of the recording
// that they are, or else of the one recording with their group's name, or else their own.
Matrix scaled_new_rows(const Arrays& kept, Scale scale, const Matrix& features,
                       std::span<const Recording> recordings);

// Thrown for a recording that needs a scaling of its own, and has no more rows than columns.
struct RecordingTooShort : std::exception {
  RecordingTooShort(Index place, Index width) : recording(place), columns(width) {}

  Index recording;
  Index columns;
};

Index kept_feature_count(const Arrays& kept);

}  // namespace latentsweep::engine
