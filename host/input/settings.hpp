// What the user and the study say about how a table is read.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

// What --accept can name.
enum class Check { codes, counts, order, labels, layout, changed_data };
constexpr std::array kCheckNames = {"codes", "counts", "order", "labels", "layout", "changed-data"};

constexpr const char* name_of(Check check) {
  return kCheckNames.at(static_cast<std::size_t>(check));
}

// Input that could mean two things. It stops a study, unless the user accepts its check.
struct Doubt {
  Check check;
  std::string fault;
  std::string remedy;  // if the fault is one
};

// A member for each option, under its key. Texts are as the user wrote them, and already checked.
struct ReadSettings {
  enum class Missing { error, drop, model };
  enum class Header { yes, no };

  std::vector<std::string> data = {};
  std::optional<std::string> label = {};
  std::optional<std::string> labels = {};
  std::vector<std::string> columns = {};
  std::vector<std::string> drop = {};
  bool transpose = false;
  Missing missing = Missing::error;
  std::vector<std::string> na = {};
  std::optional<std::string> encoding = {};
  std::optional<std::string> undetected = {};
  std::optional<std::string> delimiter = {};
  std::optional<std::string> decimal = {};
  std::optional<Header> header = {};
  std::optional<Index> skip = {};
  std::optional<std::string> sheet = {};
  std::optional<std::string> layer = {};
  std::vector<Check> accept = {};

  bool accepts(Check check) const { return std::ranges::count(accept, check) > 0; }
};

// What a study adds to the reading. The first two fill `Table::side`, by their options' keys.
struct StudyNeeds {
  std::map<std::string, std::vector<std::string>> side_columns = {};
  std::map<std::string, std::string> second_files = {};
  bool learns_from_order = false;  // which a clock among the features would give away
  bool models_missing_cells = false;
  bool normalizes = false;  // the table holds counts, so 0 is no code for a missing cell
  bool takes_sparse = false;
};

}  // namespace latentsweep::host
