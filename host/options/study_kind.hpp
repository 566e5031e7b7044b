// All that the host knows of a kind of study. Its presenter, in host/report, fills it in.
#pragma once

#include <algorithm>
#include <any>
#include <optional>
#include <string>
#include <vector>

#include "engine/numerics/arrays.hpp"
#include "host/input/screening/account.hpp"
#include "host/options/binding.hpp"
#include "kernels/backend.hpp"

namespace latentsweep::host {

struct OpenStudy;
struct StudyDraft;

// What an option was before a release added it, or changed its default.
struct Migration {
  std::string key;
  OptionValue earlier;
  Index last_format = 0;  // of the specs that take that value, where they give none
  // Sweeps were stored without the option. Its earlier value then stays out of the keys of trials.
  bool added = false;
};

struct StudyKind {
  std::string name;  // the command, and the spec's table
  std::string description;
  // One whose scope is `input` names columns of the data, or if it is a path a second file. The
  // host reads those into `Data::side`.
  OptionTable options;
  // Fills in the defaults that follow from the data, and makes the study. Throws InputError.
  OpenStudy (*open)(StudyDraft& draft) = nullptr;

  // The rest is optional.
  std::string (*explain)(const std::any& fault) = nullptr;  // one of a trial's, in words
  std::vector<std::string> examples = {};  // for the help text: what follows the command
  std::vector<Migration> migrations = {};
  bool several_files = false;  // whether the data may be more than one file
  // Whether it takes NaN among the features, which offers --missing model.
  bool models_missing_cells = false;
  // Whether it learns from the order of the rows, which a clock among the features would give away.
  bool learns_from_order = false;
  // Whether these options make it take the table for counts, among which 0 is no code.
  bool (*takes_counts)(const OptionMap& options) = nullptr;
  bool takes_sparse = false;  // `Data::sparse`
  // Sets the defaults that follow from the kind of table, before any check sees it, and says so
  // among its notes.
  void (*adapt)(OptionMap& options, Input& input, bool single) = nullptr;
  // The most memory that `open` takes beside the table, which is null for generated data.
  Index (*opening_bytes)(const OptionMap& options, const Data* data) = nullptr;
  // Gives a single model's defaults, where they are not a sweep's.
  void (*set_single_defaults)(OptionMap& options) = nullptr;
  // Places new rows with a stored trial: a row out for each row in. It gets the study's resolved
  // options, what the trial kept, and the features that the study was opened with, in their order.
  Table (*transform)(const OptionMap& options, const engine::Arrays& kept, Data data,
                     const kernels::Backend& backend) = nullptr;
  // Its own check of a user's table, and of new rows for a model that kept these arrays.
  std::optional<Doubt> (*doubt)(const OptionMap& options, const Data& data) = nullptr;
  std::optional<Doubt> (*doubt_new_rows)(const OptionMap& options, const engine::Arrays& kept,
                                         const Data& data) = nullptr;
  // Adds what the study would do to a table to what `inspect` says of it.
  void (*preview)(const OptionMap& options, Input& input, Account& account) = nullptr;
};

// Defined in host/report/studies.cpp.
const std::vector<StudyKind>& study_kinds();

// Null where there is none.
inline const StudyKind* find_kind(const std::string& name) {
  const auto found = std::ranges::find(study_kinds(), name, &StudyKind::name);
  return found == study_kinds().end() ? nullptr : &*found;
}

inline std::vector<std::string> kind_names() {
  std::vector<std::string> names;
  for (const StudyKind& kind : study_kinds()) names.push_back(kind.name);
  return names;
}

}  // namespace latentsweep::host
