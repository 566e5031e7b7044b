// What a column's name and numbers say it is, if it is no measurement.
#include <algorithm>
#include <set>
#include <unordered_set>

#include "host/input/sample.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep::host {
namespace {

struct Values {
  bool whole = true;
  bool rises = true;  // strictly
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
};

// Row by row, as they lie. The rules are all about whole numbers, so others end the reading.
std::vector<Values> values_of(const std::vector<ColumnView>& columns) {
  std::vector<Values> all(columns.size());
  for (Index row = 0; row < columns[0].rows; ++row) {
    kernels::stop_if_cancelled_every(256, row);
    for (std::size_t i = 0; i < all.size(); ++i) {
      Values& values = all[i];
      if (!values.whole) continue;
      const double cell = columns[i][row];
      values.rises = values.rises && cell > values.most;
      values.whole =
          !(std::abs(cell) < 0x1p62) || cell == static_cast<double>(static_cast<Index>(cell));
      values.least = std::min(values.least, cell);
      values.most = std::max(values.most, cell);
    }
  }
  return all;
}

bool all_differ(const ColumnView& column) {
  std::unordered_set<double> seen;
  for (Index row = 0; row < column.rows; ++row) {
    if (!seen.insert(column[row]).second) return false;
  }
  return true;
}

// In lower case: `sampleID`, `sample_id` and `Sample.Id` give "sample" and "id".
std::vector<std::string> words_of(std::string_view name) {
  std::string spaced;
  char last = ' ';
  for (const char c : name) {
    const bool upper = c >= 'A' && c <= 'Z';
    const bool in_word =
        upper || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c & 0x80) != 0;
    if (upper && last >= 'a' && last <= 'z') spaced += ' ';
    spaced += in_word ? c : ' ';
    last = c;
  }
  std::vector<std::string> words = split(lower_case(spaced), ' ');
  std::erase(words, "");
  return words;
}

// Where the numbers rise. pandas writes "Unnamed: 0".
bool may_name_ids(const std::string& word) {
  return is_one_of(word,
                   "index idx row rownames no nr num number obs sample case record serial subject "
                   "patient unnamed well cell 0");
}

// The lines in which HTSeq and STAR count the reads that belong to no gene. R puts an X before
// them.
bool names_totals(std::string_view name) {
  if (name.starts_with("X__")) name.remove_prefix(1);
  return name.starts_with("__") ||
         is_one_of(name,
                   "N_unmapped N_multimapping N_noFeature N_ambiguous no_feature "
                   "too_low_aQual not_aligned alignment_not_unique");
}

// Whole numbers between two years, as 2024 or 20240131.
const char* calendar_role(const Values& values) {
  if (values.least >= 1900 && values.most <= 2040) return "years";
  return values.least >= 1900'00'00 && values.most <= 2040'12'31 ? "dates" : nullptr;
}

bool names_an_annotation(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  return (!words.empty() && (words.front().starts_with("entrez") || words.back() == "id")) ||
         is_one_of(lower_case(name), "chr chrom chromosome start end strand length geneid");
}

// Whole, nearly all different, and mostly far above a middling sample's counts. A deep sample may
// be so too, but it is high where the other is.
bool numbers_genes(const std::vector<SampleCell>& own, const std::vector<SampleCell>& sample) {
  std::vector<std::pair<double, double>> pairs;
  std::set<double> distinct;
  for (std::size_t i = 0; i < std::min(own.size(), sample.size()); ++i) {
    if (!own[i].is_number() || !sample[i].is_number()) continue;
    if (!is_whole(own[i].number)) return false;
    pairs.emplace_back(std::abs(sample[i].number), *distinct.insert(own[i].number).first);
  }
  if (distinct.size() < 8 || 10 * distinct.size() < 9 * pairs.size()) return false;
  std::ranges::sort(pairs);
  const double median = *std::next(distinct.begin(), std::ssize(distinct) / 2);
  std::size_t agreeing = 0;
  for (std::size_t i = 0; i < pairs.size(); ++i)
    agreeing += (2 * i >= pairs.size()) == (pairs[i].second >= median) ? 1 : 0;
  return median > 30 * pairs.back().first ||
         (median > 30 * (pairs[pairs.size() / 2].first + 1) && 10 * agreeing < 7 * pairs.size());
}

}  // namespace

bool is_id_name(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  return !words.empty() &&
         (words.front() == "id" || words.back() == "id" || words.back() == "rowid");
}

std::vector<Role> roles_of(const std::vector<std::string_view>& names,
                           const std::vector<ColumnView>& columns, bool starts_table) {
  constexpr Index kFewestCounted = 8;
  std::vector<Role> roles(columns.size());
  if (columns.size() < 2) return roles;
  const Index rows = columns[0].rows;
  const std::vector<Values> all = values_of(columns);
  const bool counts =
      std::ranges::all_of(all, [](auto& one) { return one.whole && one.least >= 0; });
  // Where nearly all columns lie about there, that is the scale of an instrument.
  const auto is_usual = [&](double first) {
    const auto near = [first](const ColumnView& one) {
      return std::abs(one[0] - first) < first / 5;
    };
    return 4 * std::ranges::count_if(columns, near) > 3 * std::ssize(columns);
  };
  for (std::size_t i = 0; i < roles.size(); ++i) {
    const Values& values = all[i];
    const std::vector<std::string> words = words_of(names[i]);
    // A measurement that the table is sorted by would have ties in so short a span.
    const double span = values.most - values.least;
    const bool counter =
        values.rises && rows >= kFewestCounted && (span == rows - 1 || span < 0.05 * rows * rows);
    if (!words.empty() && is_one_of(words.back(), "date timestamp datetime") &&
        columns[i][0] > 1e4) {
      roles[i] = {"dates", true};  // as a spreadsheet's day numbers, or seconds since 1970
    } else if (!values.whole || values.least > values.most) {
      continue;
    } else if (is_id_name(names[i])) {
      // Id-1 is a gene, and Id may be one. sample_id is none.
      const bool gene = counts && words.front() == "id" &&
                        (words.size() == 1 ? !all_differ(columns[i]) : is_numeral(words[1]));
      if (!gene) roles[i] = {"IDs", true};
    } else if (names_totals(names[i])) {
      roles[i] = {"a counting tool's totals"};
    } else if (values.rises && rows >= 3 && names[i] != "0" &&
               std::ranges::all_of(words, may_name_ids)) {
      roles[i] = {"IDs", true};
    } else if (counter) {
      const bool from_start = values.least == 0 || values.least == 1;
      roles[i] = {"IDs", i == 0 && starts_table && from_start && span == rows - 1};
    } else if (const char* reason = calendar_role(values);
               reason != nullptr && !is_usual(values.least)) {
      roles[i] = {reason};
    }
  }
  return roles;
}

std::pair<std::size_t, std::size_t> samples_among(
    const std::vector<std::string>& names,
    const std::function<std::vector<SampleCell>(std::size_t)>& cells) {
  const std::vector<SampleCell> sample = cells(std::min(names.size(), kCellsOfALine) / 2);
  const auto annotates = [&](std::size_t i) {
    const std::vector<SampleCell> own = cells(i);
    const auto texts = std::ranges::count_if(own, &SampleCell::is_text);
    const bool text = texts > 1 && 2 * texts > std::ssize(own) &&
                      std::ranges::none_of(own, &SampleCell::is_number);
    return text || names_an_annotation(names[i]) || numbers_genes(own, sample);
  };
  std::size_t first = 0;
  std::size_t end = names.size();
  while (first < end && annotates(first)) ++first;
  while (first < end && annotates(end - 1)) --end;
  return first < end ? std::pair(first, end) : std::pair(std::size_t{0}, names.size());
}

}  // namespace latentsweep::host
