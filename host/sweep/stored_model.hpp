// Takes a model from a sweep's folder.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/core/study.hpp"
#include "host/store/model.hpp"
#include "host/store/plan.hpp"

namespace latentsweep::host {

struct TransformRequest {
  std::filesystem::path folder;  // of a sweep
  std::string file;
  std::string study = {};        // may be empty where only one is meant
  std::string trial = {};        // an id; empty for the recommended fit
  engine::Options reading = {};  // of `new_rows_options`
  std::string sweep = {};        // an ID; empty for those whose tables lie in the folder
};

// The study's, with the point's one value on every axis.
Recipe recipe_at(const PlannedStudy& study, const engine::StudyKind& kind, Index point);

// The fit that the request's `folder`, `study` and `trial` name. Throws InputError.
FittedModel stored_model(const TransformRequest& request,
                         const std::vector<engine::StudyKind>& kinds);

}  // namespace latentsweep::host
