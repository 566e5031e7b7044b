#include "host/sweep/prepare.hpp"

#include <fmt/format.h>

namespace latentsweep::host {
namespace {

// Estimates are no finer than this, and the program itself takes about as much.
constexpr double kNegligibleBytes = 16 << 20;

// What a table takes for each of these, beside its numbers.
constexpr double kRowBytes = 64;
constexpr double kColumnBytes = 200;
constexpr double kStoredCellBytes = 24;  // a sparse matrix may be held twice on its way in
constexpr Index kPointBytes = 4096;      // mostly in the plan

void check_memory(const std::string& task, double bytes, Index memory, const char* remedy) {
  if (bytes <= std::max<double>(memory, kNegligibleBytes)) return;
  throw InputError(
      fmt::format("{} needs about {} of memory, and the budget is {}.", task,
                  size_text(static_cast<Index>(std::min(bytes, 0x1p62))), size_text(memory)),
      fmt::format("Raise --memory if the machine has more, or {}.", remedy));
}

Index opening_bytes(const StudyRequest& study, const Data* data) {
  const StudyKind& kind = *study.kind;
  return kPointBytes * Grid(kind.options, study.options).size() +
         (kind.opening_bytes != nullptr ? kind.opening_bytes(study.options, data) : 0);
}

// `qualifier` goes before the number of rows.
void check_study_of(const StudyRequest& study, const Data& data, const char* qualifier,
                    Index memory) {
  const Index columns = std::ssize(data.columns);
  const double table_bytes =
      (data.sparse ? data.sparse->bytes() : 8.0 * data.rows * columns) + kRowBytes * data.rows;
  check_memory(fmt::format("{}: a study of {} {} and {} of {}", study.name(), qualifier,
                           counted(data.rows, "row"), counted(columns, "column"), data.source),
               table_bytes + opening_bytes(study, &data), memory,
               "give fewer rows or columns, or ask for a smaller model or grid");
}

}  // namespace

SizeCheck reading_check(Index memory) {
  return [memory](const std::string& source, Index rows, Index columns,
                  std::optional<Index> stored) {
    if (stored) {
      return check_memory(fmt::format("Reading {} with {} from {}", counted(rows, "row"),
                                      counted(*stored, "stored number"), source),
                          kStoredCellBytes * *stored + kRowBytes * rows + kColumnBytes * columns,
                          memory, "give fewer rows");
    }
    check_memory(fmt::format("Reading at least {} of {} from {}", counted(rows, "row"),
                             counted(columns, "number"), source),
                 8.0 * rows * columns + kColumnBytes * columns, memory,
                 "give fewer rows or columns");
  };
}

// Reading a large file is slow, so a study that cannot fit is refused as soon as that shows.
SizeCheck reading_check(const StudyRequest& study, Index memory) {
  opening_bytes(study, nullptr);  // which checks the grid
  const bool drops = study.options.get(&ReadSettings::missing) == ReadSettings::Missing::drop;
  return [&study, memory, drops](const std::string& source, Index rows, Index columns,
                                 std::optional<Index> stored) {
    reading_check(memory)(source, rows, columns, stored);
    if (drops || stored) return;  // any number may go, or stay sparse
    const Data shape{source, rows, std::vector<std::string>(columns), {}, {}};
    check_study_of(study, shape, "at least", memory);
  };
}

Index result_bytes(const std::vector<Job>& jobs) {
  constexpr Index kTrialBytes = 600;
  constexpr Index kScoreBytes = 70;
  Index bytes = 0;
  for (const Job& job : jobs) {
    bytes += job.trials * job.grid.size() *
             (kTrialBytes + kScoreBytes * std::ssize(job.study->score_names()));
  }
  return bytes;
}

void check_results_fit(const std::vector<Job>& jobs, Index memory) {
  Index trials = 0;
  for (const Job& job : jobs) {
    trials += job.grid.size() * job.trials;
    if (trials <= kMostTrials) continue;
    throw InputError(
        fmt::format("{}: {} at {} take the sweep past its limit of {}.", job.name,
                    counted(job.trials, "trial"), counted(job.grid.size(), "grid point"),
                    counted(kMostTrials, "trial")),
        "Lower --trials, or split the grid between sweeps.");
  }
  check_memory("Summarising so many trials", result_bytes(jobs), memory, "lower --trials");
}

void check_before_opening(const StudyRequest& study, const Data* data, Index memory) {
  if (data == nullptr) {
    check_memory(fmt::format("{}: the study", study.name()), opening_bytes(study, nullptr), memory,
                 "ask for fewer --samples, a smaller model or a smaller grid");
    return;
  }
  check_shape(data->source + " has", data->rows, std::ssize(data->columns));
  check_study_of(study, *data, "the", memory);
}

}  // namespace latentsweep::host
