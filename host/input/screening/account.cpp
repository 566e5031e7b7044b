#include "host/input/screening/account.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/text/numbers.hpp"
#include "host/text/words.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep::host {
namespace {

using engine::Table;

// Sums are taken about the column's first value, so that a large offset costs no digits.
void add(double value, double& origin, FeatureSummary& summary) {
  if (std::isnan(value)) return;
  if (summary.present++ == 0) origin = value;
  const double offset = value - origin;
  summary.mean += offset;
  summary.variance += offset * offset;
  summary.rises = summary.rises && value > summary.most;
  summary.whole = summary.whole && std::abs(value) < 0x1p62 &&
                  static_cast<double>(static_cast<Index>(value)) == value;
  summary.least = std::min(summary.least, value);
  summary.most = std::max(summary.most, value);
}

std::vector<FeatureSummary> summarise(const Table& table) {
  constexpr Index kRowsAtOnce = 16;  // for which a column's summary stays in registers
  const std::size_t columns = table.columns.size();
  std::vector<FeatureSummary> summaries(columns);
  std::vector<double> origins(columns);
  for (Index first = 0; first < table.rows; first += kRowsAtOnce) {
    kernels::stop_if_cancelled_every(256, first);
    const Index end = std::min(first + kRowsAtOnce, table.rows);
    for (std::size_t j = 0; j < columns; ++j) {
      FeatureSummary summary = summaries[j];
      double origin = origins[j];
      for (Index row = first; row < end; ++row)
        add(table.values[row * columns + j], origin, summary);
      summaries[j] = summary;
      origins[j] = origin;
    }
  }
  for (std::size_t j = 0; j < columns; ++j) {
    FeatureSummary& summary = summaries[j];
    const double offset = summary.mean / summary.present;
    summary.place = j;
    summary.mean = origins[j] + offset;
    summary.variance = std::max(summary.variance / summary.present - offset * offset, 0.0);
  }
  return summaries;
}

// What a feature looks like, if not a measurement; else null. Grades and sort keys look the same,
// so both stay.
const char* suspected_role(const FeatureSummary& column, bool among_fractions) {
  constexpr Index kFewestRising = 12;
  if (among_fractions && column.whole && column.least >= 0 && column.most <= 12 &&
      column.present >= 3 * column.most) {
    return "a class or a batch number";
  }
  return column.rises && column.present >= kFewestRising ? "a row number or a time" : nullptr;
}

class Accountant {
 public:
  Accountant(const Input& input, const engine::Options& options)
      : input_(input), table_(input.table), options_(options) {}

  Account give() {
    account_.left_out = input_.left_out;
    account_.features = summarise(table_);
    Index gaps = 0;
    for (const FeatureSummary& column : account_.features) gaps += table_.rows - column.present;
    std::erase_if(account_.features, [&](const FeatureSummary& column) {
      if (column.least < column.most || table_.rows == 1) return false;
      account_.left_out.push_back(
          {name(column), title(column), column.present > 0 ? "constant" : "empty"});
      return true;
    });
    describe(gaps);
    for (const std::string& warning : input_.warnings) warn(warning);
    if (!options_.has("columns")) warn_of_roles();
    if (!options_.is_set("transpose") && std::ssize(table_.columns) > table_.rows &&
        input_.label.empty()) {
      warn(table_.source +
           " has more columns than rows. If each column is a sample, use --transpose.");
    }
    return std::move(account_);
  }

 private:
  void describe(Index gaps) {
    std::string text = fmt::format("Read {}: {} of {}", table_.source, counted(table_.rows, "row"),
                                   counted(std::ssize(account_.features), "feature"));
    if (!input_.label_place.empty()) {
      text +=
          fmt::format(", with {} in {}", counted(std::ssize(table_.labels.names), "distinct label"),
                      input_.label_place);
    }
    for (const auto& [key, columns] : table_.side) {
      text += fmt::format(", and {} from {}", counted(std::ssize(columns), "column"),
                          engine::flag_name(key));
    }
    const bool modelled =
        options_.has("missing") && options_.get<std::string>("missing") == "model";
    if (gaps > 0) {
      text += (modelled ? "; the model leaves out " : "; it has ") + counted(gaps, "missing cell");
    }
    const Index dropped = std::ssize(input_.kept) - table_.rows;
    const char* const why = modelled ? " with a missing label or other cell that is no feature, or "
                                       "with no feature at all"
                                     : " with missing cells";
    text += '.' +
            left_out_sentence(account_.left_out, dropped > 0 ? counted(dropped, "row") + why : "");
    for (const std::string& note : input_.notes) text += ' ' + note;
    account_.description = text;
  }

  void warn_of_roles() {
    constexpr Index kMostWarnings = 4;
    const std::vector<FeatureSummary>& features = account_.features;
    const bool among_fractions =
        2 * std::ranges::count(features, true, &FeatureSummary::whole) < std::ssize(features);
    Index found = 0;
    for (const FeatureSummary& column : features) {
      const char* const role = suspected_role(column, among_fractions);
      if (role == nullptr || ++found > kMostWarnings) continue;
      const std::string word =
          title(column).starts_with('"') && name(column).find(',') == std::string::npos
              ? shell_word(name(column))
              : std::to_string(input_.layout.features[column.place].position + 1);
      warn(fmt::format(
          "column {} looks like {}, and is used as a feature. To leave it out, use --drop {}.",
          title(column), role, word));
    }
    if (found > kMostWarnings) {
      warn(fmt::format("{} may be no measurement either.",
                       counted(found - kMostWarnings, "more column")));
    }
  }

  void warn(const std::string& sentence) {
    account_.warnings.push_back(std::string(kWarning) + sentence);
  }

  const std::string& name(const FeatureSummary& column) const {
    return table_.columns[column.place];
  }

  std::string title(const FeatureSummary& column) const {
    return column_title(input_.layout.features[column.place]);
  }

  const Input& input_;
  const Table& table_;
  const engine::Options& options_;
  Account account_;
};

}  // namespace

Account account_of(const Input& input, const engine::Options& options) {
  return Accountant(input, options).give();
}

}  // namespace latentsweep::host
