#include "host/options/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "engine/core/errors.hpp"
#include "host/input/formats/bytes.hpp"
#include "host/input/formats/splitter.hpp"
#include "host/text/numbers.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;
using engine::OptionType;
using Choices = std::vector<std::string>;

void check_size(const std::string& text, const std::string& place) {
  if (to_bytes(text)) return;
  throw InputError(fmt::format("{}: {} is not a size.", place, in_quotes(text)),
                   "Write a number and a unit, such as 500M or 8G.");
}

// A study's name becomes a folder beside the sweep's own files.
void check_name(const std::string& text, const std::string& place) {
  constexpr std::size_t kLongest = 64;
  const std::string name = lower_case(text);
  if (name.size() > kLongest || name.find_first_of("._-") == 0 ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") != std::string::npos) {
    throw InputError(fmt::format("{}: {} cannot name a study's folder.", place, in_quotes(text)),
                     fmt::format("Use up to {} letters, digits, dots, dashes and underscores, "
                                 "starting with a letter or digit.",
                                 kLongest));
  }
  if (name == "store" || name == "spec.toml" || name == "report.html") {
    throw InputError(fmt::format("{}: {} is kept for the sweep itself.", place, in_quotes(text)),
                     "Choose another name.");
  }
}

Option accept_option(Scope scope) {
  return {{.key = "accept",
           .list = true,
           .help = "Checks of the input to go on despite",
           .choices = {"codes", "counts", "order", "labels", "layout", "changed-data"}},
          scope};
}

OptionTable shared_options() {
  return {
      {{.key = "trials",
        .type = OptionType::integer,
        .placeholder = "N",
        .help = "Trials at each grid point",
        .fallback = "5",
        .minimum = 1},
       Scope::shared},
      {{.key = "seed",
        .type = OptionType::integer,
        .placeholder = "N",
        .help = "The seed of every random draw",
        .fallback = "1",
        .minimum = 0},
       Scope::shared},
      accept_option(Scope::shared),
  };
}

void check_undetected(const std::string& text, const std::string& place) {
  if (text == "missing" || std::isfinite(to_number(text).value_or(NAN))) return;
  throw InputError(fmt::format("{}: {} is neither a number nor missing.", place, in_quotes(text)),
                   "Give the number that stands for an undetected cell, such as 40, or missing.");
}

void check_delimiter(const std::string& text, const std::string& place) {
  if (separator_called(text)) return;
  throw InputError(fmt::format("{}: {} is not a delimiter.", place, in_quotes(text)),
                   "Give comma, semicolon, tab, space or bar, or one character such as :.");
}

void check_decimal(const std::string& text, const std::string& place) {
  if (mark_called(text)) return;
  throw InputError(fmt::format("{}: {} is not a decimal mark.", place, in_quotes(text)),
                   "Give point or comma, or the character itself.");
}

void check_encoding(const std::string& text, const std::string& place) {
  if (is_encoding(text)) return;
  throw InputError(
      fmt::format("{}: {} is not an encoding.", place, in_quotes(text)),
      "Give one that iconv -l lists, such as windows-1252, latin1, shift_jis or utf-16le.");
}

// How one file is written, which new rows need not share with a model's own.
OptionTable form_options() {
  return {
      {{.key = "na",
        .list = true,
        .placeholder = "LIST",
        .help = "More values that mean missing: numbers among the features, which match by value, "
                "and words"},
       Scope::input},
      {{.key = "encoding",
        .placeholder = "NAME",
        .help = "Of text that has no byte-order mark; by default UTF-8"},
       Scope::input,
       false,
       check_encoding},
      {{.key = "undetected",
        .placeholder = "VALUE|missing",
        .help = "What a qPCR instrument's Undetermined stands for"},
       Scope::input,
       false,
       check_undetected},
      {{.key = "delimiter",
        .placeholder = "CHARACTER",
        .help = "What separates the fields: a character, or comma, semicolon, tab, space or bar; "
                "by default as the first lines show"},
       Scope::input,
       false,
       check_delimiter},
      {{.key = "decimal",
        .placeholder = "MARK",
        .help =
            "The decimal mark: point or comma, or the character; by default as the numbers show"},
       Scope::input,
       false,
       check_decimal},
      {{.key = "header",
        .help = "Whether the table starts with the features' names; by default as its cells show",
        .choices = {"yes", "no"}},
       Scope::input},
      {{.key = "skip",
        .type = OptionType::integer,
        .placeholder = "N",
        .help = "Lines to pass over at the top, where titles are not recognised as such",
        .minimum = 0},
       Scope::input},
      {{.key = "sheet",
        .placeholder = "NAME",
        .help =
            "The sheet of a workbook or the array of an .npz: a name, or else a position from 1"},
       Scope::input},
  };
}

OptionTable input_options(const engine::StudyKind& kind) {
  const bool models = kind.models_missing_cells;
  OptionTable table = {
      {{.key = "data",
        .list = kind.several_files,
        .placeholder = "FILE",
        .help =
            "A table with a row a sample: text, ARFF, .npy, .npz or .xlsx; - is standard input"},
       Scope::input,
       true},
      {{.key = "label",
        .placeholder = "COLUMN",
        .help = "The column of class labels: a name, or else a position from 1"},
       Scope::input},
      {{.key = "labels",
        .placeholder = "FILE",
        .help = "A file of class labels, a row a sample: one column, or one-hot columns"},
       Scope::input,
       true},
      {{.key = "columns",
        .list = true,
        .placeholder = "LIST",
        .help = "The columns to use as features; by default every column of numbers"},
       Scope::input},
      {{.key = "drop", .list = true, .placeholder = "LIST", .help = "Columns to leave out"},
       Scope::input},
      {{.key = "transpose",
        .type = OptionType::flag,
        .help = "The file has a column a sample, and a row a feature"},
       Scope::input},
      {{.key = "missing",
        .help = models ? "Whether missing cells are an error, their rows are dropped, or the model "
                         "is fitted to the cells that are there"
                       : "Whether missing cells are an error, or their rows are dropped",
        .fallback = "error",
        .choices = models ? Choices{"error", "drop", "model"} : Choices{"error", "drop"}},
       Scope::input},
  };
  std::ranges::move(form_options(), std::back_inserter(table));
  return table;
}

Option stored_sweep_option() {
  return {{.key = "sweep",
           .placeholder = "ID",
           .help = "Which of the sweeps in DIR, as status lists them; by default the latest"},
          Scope::sweep};
}

}  // namespace

OptionTable sweep_options() {
  OptionTable table = {
      {{.key = "out",
        .placeholder = "DIR",
        .help = "The folder for the results; by default the first of results, results-2 and "
                "so on that is free or holds part of this sweep"},
       Scope::sweep,
       true},
      {{.key = "device",
        .placeholder = "DEVICE",
        .help = "auto, cpu, cuda, or some cards as in cuda:0,2",
        .fallback = "auto"},
       Scope::sweep,
       false,
       parse_device},
      {{.key = "threads",
        .type = OptionType::integer,
        .placeholder = "N",
        .help = "The most threads to use; by default one for each core that the process may use",
        .minimum = 1},
       Scope::sweep},
      {{.key = "memory",
        .placeholder = "SIZE",
        .help = "The most memory for running trials, as in 8G; by default 80% of what is free"},
       Scope::sweep,
       false,
       check_size},
      {{.key = "shard",
        .placeholder = "I/N",
        .help = "Run only share I, from 0, of N shares of equal cost"},
       Scope::sweep,
       false,
       parse_shard},
      {{.key = "recompute",
        .type = OptionType::flag,
        .help = "Run every trial again, though the folder holds it"},
       Scope::sweep},
      {{.key = "retry_failed", .type = OptionType::flag, .help = "Run the failed trials again"},
       Scope::sweep},
      {{.key = "checkpoint_seconds",
        .type = OptionType::real,
        .placeholder = "S",
        .help = "The time between saves of a trial that is still running",
        .fallback = "30",
        .minimum = 0},
       Scope::sweep},
      {{.key = "dry_run",
        .type = OptionType::flag,
        .help = "Write nothing: give the number of trials, the memory and an estimated time"},
       Scope::sweep},
      {{.key = "quiet",
        .type = OptionType::flag,
        .help = "Print only the summary, warnings and errors",
        .fallback = "false"},
       Scope::sweep},
  };
  const OptionTable shared = shared_options();
  table.insert(table.begin() + 1, shared.begin(), shared.end());
  return table;
}

OptionTable run_options() {
  OptionTable table = sweep_options();
  table.push_back(stored_sweep_option());
  return table;
}

OptionTable status_options() {
  return {stored_sweep_option(),
          {{.key = "json", .type = OptionType::flag, .help = "Print the counts as JSON"},
           Scope::sweep}};
}

OptionTable report_options() {
  const OptionTable all = sweep_options();
  return {stored_sweep_option(), *find_option(all, "threads"), *find_option(all, "memory")};
}

OptionTable study_options(const engine::StudyKind& kind) {
  OptionTable table = {{{.key = "name",
                         .placeholder = "NAME",
                         .help = "The study's name, which is also its folder",
                         .fallback = kind.name},
                        Scope::study,
                        false,
                        check_name}};
  for (const Option& option : shared_options()) table.push_back(option);
  for (const Option& option : input_options(kind)) table.push_back(option);
  table.push_back(
      {{.key = "checksum",
        .placeholder = "TEXT",
        .help = "Of the table as it was read, which spec.toml records for the check changed-data"},
       Scope::input});
  for (const engine::OptionSpec& spec : kind.options) {
    table.push_back({spec, spec.role == engine::OptionRole::value ? Scope::study : Scope::input,
                     spec.role == engine::OptionRole::file});
  }
  return table;
}

OptionTable inspect_options(const std::vector<engine::StudyKind>& kinds) {
  OptionTable table = input_options(
      {.name = {}, .description = {}, .options = {}, .create = {}, .models_missing_cells = true});
  table.erase(table.begin());  // the file is no flag
  table.push_back(accept_option(Scope::input));
  // The noise study has all three.
  for (const engine::StudyKind& kind : kinds) {
    if (std::ranges::count(kind.options, "normalize", &engine::OptionSpec::key) == 0) continue;
    for (const engine::OptionSpec& spec : kind.options) {
      if (spec.key != "normalize" && spec.key != "top_variable" && spec.key != "scale") continue;
      table.push_back({spec, Scope::input});
    }
  }
  table.push_back(*find_option(sweep_options(), "memory"));
  table.back().help = "The most memory for the table; by default 80% of what is free";
  table.push_back(
      {{.key = "json", .type = OptionType::flag, .help = "Print it all as JSON"}, Scope::sweep});
  return table;
}

OptionTable new_rows_options() {
  OptionTable table = form_options();
  table.push_back(accept_option(Scope::input));
  table.insert(
      table.begin(),
      {{.key = "missing",
        .help = "Whether missing cells are an error, give empty rows, or are left out in placing "
                "their rows; by default as in the sweep",
        .choices = {"error", "drop", "model"}},
       Scope::input});
  return table;
}

OptionTable transform_options() {
  OptionTable table = {
      {{.key = "trial",
        .placeholder = "ID",
        .help = "The fit to use, by its id in trials.csv; by default the recommended one"}},
      {{.key = "study",
        .placeholder = "NAME",
        .help = "The study whose recommended fit to use, where the sweep has several"}},
      {{.key = "names",
        .type = OptionType::flag,
        .help = "Start each row with its name in FILE, or else its number, as embedding.csv does"}},
  };
  std::ranges::move(new_rows_options(), std::back_inserter(table));
  return table;
}

const Option* find_option(const OptionTable& table, const std::string& key) {
  for (const Option& option : table) {
    if (option.key == key) return &option;
  }
  return nullptr;
}

Shard parse_shard(const std::string& text, const std::string& place) {
  const std::vector<std::string> parts = split(text, '/');
  if (parts.size() == 2) {
    const Shard shard{to_index(parts[0]).value_or(-1), to_index(parts[1]).value_or(-1)};
    if (shard.index >= 0 && shard.index < shard.count) return shard;
  }
  throw InputError(fmt::format("{}: {} is not a shard.", place, in_quotes(text)),
                   "Write I/N with I from 0 to N - 1: three shards are 0/3, 1/3 and 2/3.");
}

DeviceChoice parse_device(const std::string& text, const std::string& place) {
  using Type = DeviceChoice::Type;
  if (text == "auto") return {Type::automatic};
  if (text == "cpu") return {Type::cpu};
  if (text == "cuda") return {Type::cuda};

  const std::string fault = fmt::format("{}: {} is not a device.", place, in_quotes(text));
  const std::string forms = "Give auto, cpu, cuda, or some cards, each once, as in cuda:0,2.";
  constexpr std::string_view kPrefix = "cuda:";
  if (!text.starts_with(kPrefix)) throw InputError(fault, forms);

  DeviceChoice choice{Type::cuda};
  for (const std::string& item : split(text.substr(kPrefix.size()), ',')) {
    int ordinal = -1;
    const char* const end = item.data() + item.size();
    if (std::from_chars(item.data(), end, ordinal).ptr != end || ordinal < 0 ||
        std::count(choice.ordinals.begin(), choice.ordinals.end(), ordinal) > 0) {
      throw InputError(fault, forms);
    }
    choice.ordinals.push_back(ordinal);
  }
  return choice;
}

}  // namespace latentsweep::host
