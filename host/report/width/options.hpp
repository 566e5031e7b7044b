// The width study's options.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/width/settings.hpp"
#include "host/options/option.hpp"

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

}  // namespace latentsweep::host
