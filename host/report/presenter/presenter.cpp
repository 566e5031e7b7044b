#include "host/report/presenter/presenter.hpp"

#include <fmt/format.h>

#include "host/report/presenter/user_generator.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::Matrix;

constexpr Index kFewestRows = 4;
constexpr Index kMostNamedColumns = 8;
// Within these, squares and their sums stay far inside float64's range.
constexpr double kLargestSpan = 1e100;
constexpr double kSmallestSpan = 1e-100;

void check_labels(const Data& table) {
  if (table.labels.classes.empty()) return;
  const Index classes = std::ssize(table.labels.names);
  if (classes == 1) {
    throw InputError(fmt::format("{}: all {} rows have the label \"{}\", and scoring takes at "
                                 "least 2 classes.",
                                 table.source, table.rows, table.labels.names[0]),
                     "Name another column with --label, or use --drop on this one instead.");
  }
  if (2 * classes > table.rows) {
    throw InputError(fmt::format("{}: the label has {} different values in {} rows, so it names "
                                 "rows rather than classes.",
                                 table.source, classes, table.rows),
                     "Give --label a column of classes, or use --drop on this one instead.");
  }
}

// Each column's largest distance from its first observed value; NaN where it has none.
std::vector<double> column_spans(const Matrix& x) {
  std::vector<double> firsts(x.columns, std::numeric_limits<double>::quiet_NaN());
  std::vector<double> spans = firsts;
  for (Index i = 0; i < x.rows; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    for (Index j = 0; j < x.columns; ++j) {
      if (std::isnan(firsts[j])) firsts[j] = x(i, j);
      spans[j] = std::fmax(spans[j], std::abs(x(i, j) - firsts[j]));
    }
  }
  return spans;
}

void note_left_out(const std::vector<std::string>& names, const char* state, StudyDraft& draft) {
  if (names.empty()) return;
  draft.note(fmt::format("Column{0} {1} {2} {3}, and {2} left out.", names.size() > 1 ? "s" : "",
                         listed(names, kMostNamedColumns), names.size() > 1 ? "are" : "is", state));
}

}  // namespace

std::string embedding_note(engine::TrialId trial) {
  return fmt::format("embedding.csv has the rows that the generator draws with seed {}.",
                     UserGenerator::seed_of(trial));
}

void check_source(const StudyDraft& draft, const Option& generate, const Option& samples) {
  const OptionMap& options = draft.options;
  std::vector<std::string> sources;
  if (draft.generator != nullptr) sources.emplace_back("a generator");
  if (draft.data) sources.push_back(draft.data->source);
  if (options.has(generate))
    sources.push_back(flag_name(generate.key) + ' ' + option_text(options.at(generate.key)[0]));
  if (sources.empty()) {
    throw InputError(
        "There is no data to study.",
        fmt::format("Give a file, or use {} {}.", flag_name(generate.key), generate.choices[0]));
  }
  if (sources.size() > 1) {
    throw InputError(fmt::format("Both {} and {} were given.", sources[0], sources[1]),
                     "Give one of them: a study has one source of data.");
  }
  if (draft.data && options.has(samples)) {
    throw InputError(
        fmt::format(
            "--samples sets the size of generated data, but {} was given, with its own {} rows.",
            draft.data->source, draft.data->rows),
        "Leave --samples out.");
  }
}

void check_rows(const Data& table) {
  if (table.rows < kFewestRows) {
    throw InputError(fmt::format("{}: a study takes at least {} rows, and it has {}.", table.source,
                                 kFewestRows, table.rows),
                     "Give a table with one observation in each row.");
  }
  check_labels(table);
}

void check_varying(const Data& table, Index varying) {
  if (varying > 0) return;
  throw InputError(fmt::format("{}: none of its {} feature columns varies over its {} rows.",
                               table.source, table.columns.size(), table.rows),
                   "Check the file, and the columns chosen with --columns and --drop.");
}

engine::Observed take_observed(StudyDraft& draft) {
  Data& table = draft.data.value();
  check_rows(table);
  Matrix x(table.rows, std::ssize(table.columns), std::move(table.values));
  const std::vector<double> spans = column_spans(x);
  std::vector<Index> varying;
  std::vector<Index> constant_columns;
  std::vector<std::string> constant;
  std::vector<std::string> empty;
  for (Index j = 0; j < x.columns; ++j) {
    if (spans[j] == 0 || std::isnan(spans[j])) {
      constant_columns.push_back(j);
      (spans[j] == 0 ? constant : empty).push_back(in_quotes(table.columns[j]));
    } else if (spans[j] >= kSmallestSpan && spans[j] <= kLargestSpan) {
      varying.push_back(j);
    } else {
      throw InputError(
          fmt::format("{}, column \"{}\": its values differ by up to {:.3g}, which is "
                      "outside {} to {}.",
                      table.source, table.columns[j], spans[j], kSmallestSpan, kLargestSpan),
          "Change the column's units, or leave it out with --drop.");
    }
  }
  check_varying(table, std::ssize(varying));
  note_left_out(constant, "constant", draft);
  note_left_out(empty, "missing in every row", draft);
  if (!constant_columns.empty()) x = select_columns(x, varying);
  return {std::move(x), std::move(table.labels), std::move(constant_columns)};
}

void check_latents(Index latents, const std::string& source, Index rows, Index columns,
                   Index rank) {
  if (rank == 0) {
    throw InputError(
        fmt::format("{}: the {} rows to fit are all the same once scaled.", source, rows),
        "Check the file, or choose another --scale.");
  }
  if (latents <= rank) return;
  const std::string limit =
      rank == columns ? fmt::format("has only {} that {}", counted(rank, "column"),
                                    rank == 1 ? "varies" : "vary")
                      : fmt::format("has rank {} ({} rows of {} columns)", rank, rows, columns);
  throw InputError(
      fmt::format("--latents is {}, but {} {}.", latents, source, limit),
      fmt::format("Use --latents {} or fewer{}.", rank,
                  rank < columns ? ", or --scale standard if the columns' units differ" : ""));
}

void check_feature_count(const Data& data, double trained) {
  const Index features = std::ssize(data.columns);
  if (trained == static_cast<double>(features)) return;
  throw InputError(fmt::format("{} has {}, but the model was trained on {}.", data.source,
                               counted(features, "feature column"), trained),
                   "Give rows with the columns of the study's data.");
}

Matrix take_features(Data& data, double trained) {
  check_feature_count(data, trained);
  return {data.rows, std::ssize(data.columns), std::move(data.values)};
}

}  // namespace latentsweep::host
