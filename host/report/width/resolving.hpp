// The width study's options. They are checked against its data, and those that depend on it are
// filled in. All functions throw InputError.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/width/trial_data.hpp"
#include "host/report/presenter/presenter.hpp"

namespace latentsweep::host {

enum class AuxType { categorical, continuous };

// Those that say what a user's rows are. They act through the data that the study gets.
struct WidthFileSettings {
  std::vector<std::string> aux = {};
  std::optional<std::string> aux_file = {};
  std::optional<AuxType> aux_type = {};
  std::optional<std::string> group = {};
  std::optional<std::string> sources = {};
  std::optional<Index> train_rows = {};
};

OptionTable declared(Of<engine::WidthSettings>);
OptionTable declared(Of<WidthFileSettings>);

inline constexpr Index kGeneratedLatents = 2;
inline constexpr Index kUsualLatents = 5;  // for all but the paper's generated data

inline Index identifying_frames(Index latents) {
  return 2 * latents + 1;
}

engine::WidthData resolve_width(StudyDraft& draft);

// Its parts: for a file, and for a user's generator.
engine::Dataset resolve_recorded(StudyDraft& draft);
engine::DrawnData resolve_drawn(StudyDraft& draft);

// `usual` is how many to look for, where the rank allows.
void resolve_components(StudyDraft& draft, Index usual, const std::string& source,
                        const engine::Matrix& x, Index rank);

// Settles the type of a user's u, and gives it as the study takes it. Several categorical columns
// give their joint categories. `columns` has each text as the number of its class.
AuxType resolve_aux_type(OptionMap& options, const engine::Matrix& columns);
engine::Auxiliary as_auxiliary(AuxType type, engine::Matrix columns);

std::vector<engine::Recording> engine_recordings(const std::vector<Recording>& recordings);

}  // namespace latentsweep::host
