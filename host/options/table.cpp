#include "host/options/table.hpp"

#include <fmt/format.h>

#include <charconv>
#include <string_view>

#include "engine/numerics/vectors.hpp"
#include "host/input/formats/bytes.hpp"
#include "host/input/formats/splitter.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

// Refuses a text that `is_sound` does not pass.
Option::FormCheck unless(bool (*is_sound)(const std::string&), const char* fault,
                         const char* remedy) {
  return [=](const std::string& text, const std::string& place) {
    if (!is_sound(text))
      throw InputError(fmt::format("{}: {} is {}.", place, in_quotes(text), fault), remedy);
  };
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

Option with_help(Option option, const char* help) {
  option.help = help;
  return option;
}

OptionTable input_options(bool several_files, bool models_missing_cells) {
  OptionTable table = options_of<ReadSettings>();
  std::erase_if(table, [](const Option& option) { return option.scope == Scope::shared; });
  for (Option& option : table) {
    if (option.offset == offset_of(&ReadSettings::data)) option.list = several_files;
    if (option.offset != offset_of(&ReadSettings::missing) || models_missing_cells) continue;
    option.help = "Whether missing cells are an error, or their rows are dropped";
    option.choices.pop_back();
  }
  return table;
}

OptionTable shared_options() {
  return {option_of(&StudySettings::trials), option_of(&StudySettings::seed),
          option_of(&StudySettings::adaptive), option_of(&ReadSettings::accept)};
}

}  // namespace

OptionTable declared(Of<RunSettings>) {
  using S = RunSettings;
  return all_in(
      Scope::sweep,
      {declare("out", &S::out,
               "The folder for the results; by default the first of results, results-2 and so on "
               "that is free or holds part of this sweep")
           .names_path("DIR"),
       declare("device", &S::device, "auto, cpu, cuda, or some cards as in cuda:0,2")
           .shown_as("DEVICE")
           .checked_by(parse_device),
       declare("threads", &S::threads,
               "The most threads to use; by default one for each core that the process may use",
               {1}),
       declare("memory", &S::memory,
               "The most memory for running trials, as in 8G; by default 80% of what is free")
           .shown_as("SIZE")
           .checked_by(unless([](const std::string& text) { return to_bytes(text).has_value(); },
                              "not a size", "Write a number and a unit, such as 500M or 8G.")),
       declare("shard", &S::shard, "Run only share I, from 0, of N shares of equal cost")
           .shown_as("I/N")
           .checked_by(parse_shard),
       declare("recompute", &S::recompute, "Run every trial again, though the folder holds it"),
       declare("retry_failed", &S::retry_failed, "Run the failed trials again"),
       declare("checkpoint_seconds", &S::checkpoint_seconds,
               "The time between saves of a trial that is still running", {0})
           .shown_as("S"),
       declare("dry_run", &S::dry_run,
               "Write nothing: give the number of trials, the memory and an estimated time"),
       declare("quiet", &S::quiet, "Print only the summary, warnings and errors"),
       declare("sweep", &S::sweep,
               "Which of the sweeps in DIR, as status lists them; by default the latest")
           .shown_as("ID"),
       declare("json", &S::json, "Print the counts as JSON")});
}

OptionTable declared(Of<StudySettings>) {
  using S = StudySettings;
  return {declare("name", &S::name, "The study's name, which is also its folder")
              .shown_as("NAME")
              .checked_by(check_name),
          declare("trials", &S::trials, "Trials at each grid point", {1}).in(Scope::shared),
          declare("seed", &S::seed, "The seed of every random draw", {0}).in(Scope::shared),
          declare("adaptive", &S::adaptive, "Run only the trials that the answer needs, in rounds")
              .in(Scope::shared),
          declare("checksum", &S::checksum,
                  "Of the table as it was read, which spec.toml records for the check changed-data")
              .shown_as("TEXT")
              .in(Scope::input),
          declare("generator", &S::generator, ""),
          declare("cluster", &S::cluster, "")};
}

OptionTable declared(Of<TransformSettings>) {
  using S = TransformSettings;
  return {
      declare("trial", &S::trial,
              "The fit to use, by its id in trials.csv; by default the recommended one")
          .shown_as("ID"),
      declare("study", &S::study,
              "The study whose recommended fit to use, where the sweep has several")
          .shown_as("NAME"),
      declare("names", &S::names,
              "Start each row with its name in FILE, or else its number, as embedding.csv does"),
      declare("device", &S::device, "auto, cpu, cuda, or a card as in cuda:2")
          .shown_as("DEVICE")
          .checked_by(parse_device)};
}

OptionTable declared(Of<ReadSettings>) {
  using S = ReadSettings;
  const auto is_undetected = [](const std::string& text) {
    return text == "missing" || std::isfinite(to_number(text).value_or(NAN));
  };
  return all_in(
      Scope::input,
      {declare("data", &S::data,
               "A table with a row a sample: text, ARFF, .npy, .npz, .xlsx, .h5ad, .mtx, or a 10x "
               "folder or .h5; - is standard input")
           .names_path(),
       declare("label", &S::label, "The column of class labels: a name, or else a position from 1")
           .shown_as("COLUMN"),
       declare("labels", &S::labels,
               "A file of class labels, a row a sample: one column, or one-hot columns")
           .names_path(),
       declare("columns", &S::columns,
               "The columns to use as features; by default every column of numbers"),
       declare("drop", &S::drop, "Columns to leave out"),
       declare("transpose", &S::transpose, "The file has a column a sample, and a row a feature"),
       declare("missing", &S::missing,
               "Whether missing cells are an error, their rows are dropped, or the model is fitted "
               "to the cells that are there",
               {"error", "drop", "model"}),
       declare("na", &S::na,
               "More values that mean missing: numbers among the features, which match by value, "
               "and words"),
       declare("encoding", &S::encoding, "Of text that has no byte-order mark; by default UTF-8")
           .shown_as("NAME")
           .checked_by(unless([](const std::string& text) { return is_encoding(text); },
                              "not an encoding",
                              "Give one that iconv -l lists, such as windows-1252, latin1, "
                              "shift_jis or utf-16le.")),
       declare("undetected", &S::undetected, "What a qPCR instrument's Undetermined stands for")
           .shown_as("VALUE|missing")
           .checked_by(unless(
               is_undetected, "neither a number nor missing",
               "Give the number that stands for an undetected cell, such as 40, or missing.")),
       declare("delimiter", &S::delimiter,
               "What separates the fields: a character, or comma, semicolon, tab, space or bar; by "
               "default as the first lines show")
           .shown_as("CHARACTER")
           .checked_by(
               unless([](const std::string& text) { return separator_called(text).has_value(); },
                      "not a delimiter",
                      "Give comma, semicolon, tab, space or bar, or one character such as :.")),
       declare("decimal", &S::decimal,
               "The decimal mark: point or comma, or the character; by default as the numbers show")
           .shown_as("MARK")
           .checked_by(unless([](const std::string& text) { return mark_called(text).has_value(); },
                              "not a decimal mark",
                              "Give point or comma, or the character itself.")),
       declare("header", &S::header,
               "Whether the table starts with the features' names; by default as its cells show",
               {"yes", "no"}),
       declare("skip", &S::skip,
               "Lines to pass over at the top, where titles are not recognised as such", {0}),
       declare("sheet", &S::sheet,
               "The sheet of a workbook or the array of an .npz: a name, or else a position from 1")
           .shown_as("NAME"),
       declare("layer", &S::layer,
               "The layer of an .h5ad, or raw; by default X. For Cell Ranger 2, the genome")
           .shown_as("NAME"),
       declare("accept", &S::accept, "Checks of the input to go on despite", kCheckNames)
           .in(Scope::shared)});
}

OptionTable run_options() {
  OptionTable table = options_of<RunSettings>();
  table.pop_back();  // --json
  const OptionTable shared = shared_options();
  table.insert(table.begin() + 1, shared.begin(), shared.end());
  return table;
}

OptionTable sweep_options() {
  OptionTable table = run_options();
  table.pop_back();  // --sweep
  return table;
}

OptionTable status_options() {
  return {option_of(&RunSettings::sweep), option_of(&RunSettings::json)};
}

OptionTable report_options() {
  return {option_of(&RunSettings::sweep), option_of(&RunSettings::threads),
          option_of(&RunSettings::memory)};
}

OptionTable study_options(const StudyKind& kind) {
  OptionTable table = {Option(option_of(&StudySettings::name)).by_default({kind.name})};
  engine::extend(table, shared_options());
  engine::extend(table, input_options(kind.several_files, kind.models_missing_cells));
  table.push_back(option_of(&StudySettings::checksum));
  engine::extend(table, kind.options);
  return table;
}

OptionTable recorded_options(const StudyKind& kind) {
  OptionTable table = study_options(kind);
  table.push_back(option_of(&StudySettings::generator));
  table.push_back(option_of(&StudySettings::cluster));
  return table;
}

OptionTable inspect_options() {
  OptionTable table = input_options(false, true);
  table.erase(table.begin());  // the file is no flag
  table.push_back(Option(option_of(&ReadSettings::accept)).in(Scope::input));
  for (const StudyKind& kind : study_kinds()) {
    for (Option option : kind.options) {
      if (option.in_preview) table.push_back(option.in(Scope::input));
    }
  }
  table.push_back(with_help(option_of(&RunSettings::memory),
                            "The most memory for the table; by default 80% of what is free"));
  table.push_back(with_help(option_of(&RunSettings::json), "Print it all as JSON"));
  return table;
}

// Those from --missing on say how one file is written, which new rows need not share with a
// model's own.
OptionTable new_rows_options() {
  OptionTable table(&option_of(&ReadSettings::missing), &option_of(&ReadSettings::accept) + 1);
  table.front().no_default().help =
      "Whether missing cells are an error, give empty rows, or are left out in placing their rows; "
      "by default as in the sweep";
  table.back().in(Scope::input);
  return table;
}

OptionTable transform_options() {
  OptionTable table = options_of<TransformSettings>();
  engine::extend(table, new_rows_options());
  return table;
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
