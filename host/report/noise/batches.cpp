// --group: the rows' batches.
#include <fmt/format.h>

#include "host/report/noise/resolving.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

const std::vector<SideColumn>* batch_columns(const Data& table) {
  const auto found = table.side.find(option_of(&engine::NoiseSettings::group).key);
  return found == table.side.end() ? nullptr : &found->second;
}

// The share of the rows whose class would have to change for all batches to have the same mix.
double imbalance(const engine::Labels& batches, const engine::Labels& labels) {
  const auto rows = static_cast<double>(labels.classes.size());
  engine::Matrix counts(std::ssize(batches.names), std::ssize(labels.names));
  std::vector<double> sizes(counts.columns);
  for (std::size_t i = 0; i < labels.classes.size(); ++i) {
    ++counts(batches.classes[i], labels.classes[i]);
    ++sizes[labels.classes[i]];
  }
  double surplus = 0;
  for (Index batch = 0; batch < counts.rows; ++batch) {
    const double share = engine::observed_total(counts.row(batch)) / rows;
    for (Index c = 0; c < counts.columns; ++c)
      surplus += std::max(0.0, counts(batch, c) - share * sizes[c]);
  }
  return surplus / rows;
}

}  // namespace

engine::Labels batches_of(const Data& table) {
  const std::vector<SideColumn>* const columns = batch_columns(table);
  if (columns == nullptr) return {};
  if (columns->size() == 1) return columns->front().categories;
  throw InputError(fmt::format("--group names {} columns.", columns->size()),
                   "Give the one that says which batch a row is from.");
}

void check_batches(StudyDraft& draft) {
  constexpr double kMostImbalance = 0.25;
  const Data& table = draft.data.value();
  const engine::Labels batches = batches_of(table);
  const Index count = std::ssize(batches.names);
  if (count == 0) return;
  const std::string name = in_quotes(batch_columns(table)->front().name);
  if (2 * count > table.rows) {
    throw InputError(
        fmt::format("{}, column {} has {} different values in {} rows, so it names no batches.",
                    table.source, name, count, table.rows),
        "Give --group a column of batches or donors.");
  }
  draft.note(fmt::format("Each of the {} values of {} is a batch, and is centred on its own.",
                         count, name));
  if (table.labels.classes.empty() || imbalance(batches, table.labels) <= kMostImbalance) return;
  draft.warn(fmt::format("the batches of {} hold different mixes of the classes, so centring them "
                         "also removes differences between the classes.",
                         name),
             "Use --group only where the batches hold the same types.");
}

}  // namespace latentsweep::host
