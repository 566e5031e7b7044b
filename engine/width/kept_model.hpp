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

// These throw InputError where the arrays are not such a model.
Encoder kept_encoder(const Arrays& kept);
Scaling kept_scaling(const Arrays& kept, Index recording);
std::vector<Checkpoint> kept_curve(const Arrays& kept);

// The given rows of the data that the model was trained on, each under its recording's scaling.
// They are in ascending order.
Matrix scaled_rows(const Arrays& kept, const Dataset& data, std::span<const Index> rows);

// The columns latent_1, latent_2, …
CellTable latent_table(const Matrix& components);

// As `StudyKind::transform`.
CellTable transform_rows(const Options& options, const Arrays& kept, Table table);

}  // namespace latentsweep::engine
