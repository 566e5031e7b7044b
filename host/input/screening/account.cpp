#include "host/input/screening/account.hpp"

#include <fmt/format.h>

#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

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

void add_sparse(const engine::SparseMatrix& x, std::span<double> origins,
                std::span<FeatureSummary> summaries) {
  for (Index k = 0; k < std::ssize(x.values); ++k) {
    kernels::stop_if_cancelled_every(1 << 16, k);
    add(x.values[k], origins[x.places[k]], summaries[x.places[k]]);
  }
  for (Index j = 0; j < x.columns; ++j) {
    FeatureSummary& summary = summaries[j];
    const double zeros = x.rows() - std::exchange(summary.present, x.rows());
    if (zeros == 0) continue;
    summary.mean -= zeros * origins[j];
    summary.variance += zeros * origins[j] * origins[j];
    summary.least = std::min(summary.least, 0.0);
    summary.most = std::max(summary.most, 0.0);
    summary.rises = false;
  }
}

std::vector<FeatureSummary> summarise(const Data& table) {
  constexpr Index kRowsAtOnce = 16;  // for which a column's summary stays in registers
  const std::size_t columns = table.columns.size();
  std::vector<FeatureSummary> summaries(columns);
  std::vector<double> origins(columns);
  if (table.sparse) add_sparse(*table.sparse, origins, summaries);
  for (Index first = 0; !table.sparse && first < table.rows; first += kRowsAtOnce) {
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

std::string description_of(const Input& input, const Account& account, Index gaps, bool modelled) {
  const Data& table = input.table;
  std::string text = fmt::format("Read {}: {} of {}", table.source, counted(table.rows, "row"),
                                 counted(std::ssize(account.features), "feature"));
  if (!input.label_place.empty()) {
    text +=
        fmt::format(", with {} in {}", counted(std::ssize(table.labels.names), "distinct label"),
                    input.label_place);
  }
  for (const auto& [key, columns] : table.side) {
    text += fmt::format(", and {} from {}", counted(std::ssize(columns), "column"), flag_for(key));
  }
  if (gaps > 0)
    text += (modelled ? "; the model leaves out " : "; it has ") + counted(gaps, "missing cell");
  const Index dropped = std::ssize(input.kept) - table.rows - input.empty_rows;
  const char* const why =
      modelled ? " with a missing label or other cell that is no feature, or with no feature at all"
               : " with missing cells";
  text +=
      '.' + left_out_sentence(account.left_out, dropped > 0 ? counted(dropped, "row") + why : "");
  if (input.empty_rows > 0)
    text += fmt::format(" Left out for having no count: {}.", counted(input.empty_rows, "row"));
  for (const std::string& note : input.notes) text += ' ' + note;
  return text;
}

void warn_of_roles(const Input& input, Account& account) {
  constexpr Index kMostWarnings = 4;
  const std::vector<FeatureSummary>& features = account.features;
  const bool among_fractions =
      2 * std::ranges::count(features, true, &FeatureSummary::whole) < std::ssize(features);
  Index found = 0;
  for (const FeatureSummary& feature : features) {
    const char* const role = suspected_role(feature, among_fractions);
    if (role == nullptr || ++found > kMostWarnings) continue;
    const NamedColumn& column = input.layout.features[feature.place];
    account.warnings.push_back(fmt::format(
        "column {} looks like {}, and is used as a feature. To leave it out, use --drop {}.",
        column_title(column), role, drop_word(column)));
  }
  if (found <= kMostWarnings) return;
  account.warnings.push_back(counted(found - kMostWarnings, "more column") +
                             " may be no measurement either.");
}

}  // namespace

Account account_of(const Input& input, const ReadSettings& settings) {
  const Data& table = input.table;
  Account account{summarise(table), input.left_out, "", input.warnings};
  Index gaps = 0;
  for (const FeatureSummary& feature : account.features) gaps += table.rows - feature.present;
  std::erase_if(account.features, [&](const FeatureSummary& feature) {
    if (feature.least < feature.most || table.rows == 1) return false;
    const NamedColumn& column = input.layout.features[feature.place];
    account.left_out.push_back(
        {column.name, column_title(column), feature.present > 0 ? "constant" : "empty"});
    return true;
  });
  account.description =
      description_of(input, account, gaps, settings.missing == ReadSettings::Missing::model);
  if (settings.columns.empty() && !input.oriented) warn_of_roles(input, account);
  if (!settings.transpose && !input.oriented && std::ssize(table.columns) > table.rows &&
      input.label.empty()) {
    account.warnings.push_back(
        table.source + " has more columns than rows. If each column is a sample, use --transpose.");
  }
  return account;
}

}  // namespace latentsweep::host
