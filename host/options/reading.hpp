// From options by key to the typed settings of reading.
#pragma once

#include "engine/core/study.hpp"
#include "host/input/dataset.hpp"

namespace latentsweep::host {

constexpr std::string_view kWarning = "Warning: ";  // how a remark that is one starts

ReadSettings read_settings(const engine::Options& options);
StudyNeeds study_needs(const engine::Options& options, const engine::StudyKind& kind);
Doubt typed(const engine::Doubt& doubt);

// With those of each kind; none that `options` accept.
std::vector<Doubt> doubts_about(const Input& input, const engine::Options& options,
                                const std::vector<engine::StudyKind>& kinds);

}  // namespace latentsweep::host
