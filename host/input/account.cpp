#include "host/input/account.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "host/input/column_roles.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"
#include "kernels/cancellation.hpp"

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

bool is_among(const std::vector<std::string>& words, std::initializer_list<const char*> known) {
  return std::ranges::find_first_of(words, known) != words.end();
}

// What a feature looks like, if not a measurement; else null.
const char* suspected_role(const std::string& name, const FeatureSummary& column,
                           bool among_fractions) {
  constexpr Index kFewestRising = 12;
  if (column.whole) {
    const std::vector<std::string> words = words_of(name);
    const bool years = column.least >= 1950 && column.most <= 2040;
    if (years || (is_among(words, {"year", "yr", "jahr"}) && column.least >= 1000)) return "a year";
    if (is_among(words, {"batch", "plate", "run", "lane", "replicate", "rep", "lot", "site",
                         "subject", "donor", "group", "session"})) {
      return "a batch number";
    }
    if (among_fractions && column.least >= 0 && column.most <= 12 &&
        column.present >= 3 * column.most) {
      return "a class or a batch number";
    }
  }
  return column.rises && column.present >= kFewestRising ? "a row number or a time" : nullptr;
}

// As a cell's barcode, GSM1234 or sample_7 do.
bool names_a_sample(const std::string& name) {
  if (name.size() >= 10 && std::min(name.find_first_not_of("ACGT"), name.size()) >= 10) return true;
  const std::string stem = lower_case(name.substr(0, name.find_first_of("0123456789 _.-")));
  return stem.size() < name.size() &&
         is_among({stem}, {"sample", "cell", "patient", "subject", "gsm", "srr", "tcga"});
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
    warn_of_codes();
    warn_of_orientation();
    warn_of_labels();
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
    const char* const why =
        modelled ? " with a missing label or other cell that is no feature" : " with missing cells";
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
      const char* const role = suspected_role(name(column), column, among_fractions);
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

  void warn_of_codes() {
    constexpr std::array kCodes = {999.0, 9999.0, 99999.0};
    for (const FeatureSummary& column : account_.features) {
      const bool low = std::ranges::count(kCodes, -column.least) > 0;
      if (!low && (column.whole || std::ranges::count(kCodes, column.most) == 0)) continue;
      warn(
          fmt::format("column {} holds {}, which is used as a number. If it stands for a missing "
                      "cell, write NA.",
                      title(column), low ? column.least : column.most));
      return;
    }
  }

  void warn_of_orientation() {
    if (options_.is_set("transpose")) return;
    const Index columns = std::ssize(table_.columns);
    const bool named_as_samples =
        5 * std::ranges::count_if(table_.columns, names_a_sample) >= 4 * columns;
    if (!named_as_samples && (columns <= table_.rows || !input_.label.empty())) return;
    warn(fmt::format(
        "{} looks transposed: {}. If each column is a sample, use --transpose.", table_.source,
        named_as_samples ? "its columns are named like samples" : "it has more columns than rows"));
  }

  void warn_of_labels() {
    constexpr Index kFewestRows = 8;
    if (table_.rows >= kFewestRows && std::ssize(table_.labels.names) == table_.rows) {
      warn("every row has a label of its own, so these may be names and not classes.");
    }
    std::unordered_map<std::string, const std::string*> seen;
    for (const std::string& label : table_.labels.names) {
      const std::optional<double> number = to_number(label);
      const auto [entry, is_new] =
          seen.try_emplace(number ? fmt::to_string(*number) : folded_name(label), &label);
      if (is_new) continue;
      warn(fmt::format("the labels {} and {} are two classes. If they mean one, spell them alike.",
                       in_quotes(*entry->second), in_quotes(label)));
      return;
    }
  }

  void warn(const std::string& sentence) {
    account_.warnings.push_back(std::string(kWarning) + sentence);
  }

  const std::string& name(const FeatureSummary& column) const {
    return table_.columns[column.place];
  }

  std::string title(const FeatureSummary& column) const {
    const std::size_t position = input_.layout.features[column.place].position;
    return name(column) == name_by_position(position) ? std::to_string(position + 1)
                                                      : in_quotes(name(column));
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
