// The check `codes`: numbers such as -99 that stand for a missing cell.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <set>

#include "host/input/sample.hpp"
#include "host/input/screening/screening.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr std::size_t kFewestOthers = 10;  // distinct values, for "the rest" to have a span
constexpr std::size_t kFewestGenes = 10;
constexpr std::size_t kMostCodes = 4;  // at each end of a column, as -99 to -96

struct Level {
  double value = HUGE_VAL;
  Index count = 0;
};

// The smallest few distinct values, in order.
struct Lowest {
  std::array<Level, kMostCodes + 1> levels;

  void add(double value) {
    if (!(value <= levels.back().value)) return;
    const auto place =
        std::ranges::find_if(levels, [value](const Level& level) { return value <= level.value; });
    if (place->value != value) {
      std::shift_right(place, levels.end(), 1);
      *place = {value, 0};
    }
    ++place->count;
  }
};

// Both ends of a column.
struct Ends {
  Lowest low;
  Lowest high;                   // negated
  std::vector<double> distinct;  // the first few

  void add(double value) {
    low.add(value);
    high.add(-value);
    if (distinct.size() < kFewestOthers + 2 * kMostCodes &&
        std::ranges::find(distinct, value) == distinct.end()) {
      distinct.push_back(value);
    }
  }
};

// As 99 and -999.9 are.
bool is_all_nines(double value) {
  const std::string digits = fmt::to_string(std::abs(value));
  return std::abs(value) > 10 && digits.find_first_not_of("9.") == std::string::npos;
}

struct Outliers {
  std::vector<Level> levels;
  double least = 0;  // of the rest
  double most = 0;
};

// The most whole numbers at the ends that all lie further from the rest than it spans.
Outliers outliers_of(const Ends& ends) {
  Outliers found;
  for (std::size_t below = 0; below <= kMostCodes; ++below) {
    for (std::size_t above = 0; above <= kMostCodes; ++above) {
      if (ends.distinct.size() < kFewestOthers + below + above) continue;
      Outliers cut{{ends.low.levels.begin(), ends.low.levels.begin() + below},
                   ends.low.levels[below].value,
                   -ends.high.levels[above].value};
      for (std::size_t i = 0; i < above; ++i)
        cut.levels.push_back({-ends.high.levels[i].value, ends.high.levels[i].count});
      const auto is_apart = [&](const Level& level) {
        return std::max(cut.least - level.value, level.value - cut.most) > cut.most - cut.least &&
               (is_whole(level.value) || is_all_nines(level.value));
      };
      if (cut.levels.size() > found.levels.size() && std::ranges::all_of(cut.levels, is_apart))
        found = cut;
    }
  }
  return found;
}

}  // namespace

std::optional<Doubt> doubt_codes(const Input& input, const ReadSettings& settings,
                                 const StudyNeeds& study) {
  const Data& table = input.table;
  if (table.sparse) return std::nullopt;  // no instrument or person writes codes into one
  const double undetected = to_number(settings.undetected.value_or("")).value_or(NAN);
  std::vector<Ends> columns(table.columns.size());
  std::vector<Index> zeros(columns.size());
  for (Index row = 0; row < table.rows; ++row) {
    kernels::stop_if_cancelled_every(256, row);
    const double* const cells = &table.values[row * columns.size()];
    for (std::size_t j = 0; j < columns.size(); ++j) {
      if (std::isnan(cells[j]) || cells[j] == undetected) continue;
      if (cells[j] == 0 && zeros[j]++ > 0) continue;  // quickly, for sparse counts
      columns[j].add(cells[j]);
    }
  }

  // Among fractions a whole number is rare, so there it may also recur in another column.
  std::map<double, Index> among_fractions;
  std::vector<std::pair<std::size_t, Outliers>> suspects;
  Ends others;  // of the whole table, apart from 0
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const Ends& ends = columns[j];
    for (const double value : ends.distinct) {
      if (value != 0) others.add(value);
    }
    for (std::size_t i = 0; i < std::min(ends.distinct.size(), kMostCodes); ++i) {
      for (const double value : {ends.low.levels[i].value, -ends.high.levels[i].value}) {
        if (value != 0) others.add(value);
      }
    }
    Outliers outliers = outliers_of(ends);
    std::erase_if(outliers.levels, [](const Level& level) { return level.value == 0; });
    if (outliers.levels.empty()) continue;
    const bool fractions = !is_whole(outliers.least) || !is_whole(outliers.most);
    for (const Level& level : outliers.levels)
      among_fractions[level.value] += fractions ? level.count : 0;
    suspects.emplace_back(j, std::move(outliers));
  }

  std::set<double> codes;
  std::string fault;
  const auto add = [&](std::size_t j, const Level& code, const char* rest, double least,
                       double most) {
    codes.insert(code.value);
    if (!fault.empty()) return;
    fault = fmt::format(
        "{}, column {}: {} in {} lies apart from the rest of the {}, which runs from {:.6g} to "
        "{:.6g}.",
        table.source, column_title(input.layout.features[j]), code.value,
        counted(code.count, "cell"), rest, least, most);
  };
  // Among many columns of counts, a few have such a tail by chance. There a high code must be 999
  // or the like, or lie beyond every column.
  const bool counts =
      columns.size() >= kFewestGenes && std::ranges::all_of(columns, [](auto& ends) {
        return std::ranges::all_of(ends.distinct, is_whole);
      });
  const auto is_tail = [&](const Level& level, const Outliers& outliers) {
    if (!counts || level.value < outliers.most || outliers.least > outliers.most / 2) return false;
    const auto& top = others.high.levels;
    const bool beyond = level.value == -top[0].value && level.value > -2 * top[1].value;
    return level.count < 2 || !(beyond || (level.value > 99 && is_all_nines(level.value)));
  };
  for (const auto& [j, outliers] : suspects) {
    for (const Level& level : outliers.levels) {
      if (is_tail(level, outliers)) continue;
      if (level.count > 1 || among_fractions[level.value] > 1 || is_all_nines(level.value)) {
        add(j, level, "column", outliers.least, outliers.most);
      }
    }
  }
  const double least = others.low.levels[0].value;
  const double most = -others.high.levels[0].value;
  const auto holder = std::ranges::max_element(zeros);
  if (!study.normalizes && std::reduce(zeros.begin(), zeros.end()) > 1 &&
      others.distinct.size() >= kFewestOthers && std::max(least, -most) > most - least) {
    add(holder - zeros.begin(), {0, *holder}, "table", least, most);
  }
  // No count is negative, however near to 0.
  const auto lowest = std::ranges::max_element(columns, {}, [least](const Ends& ends) {
    return ends.low.levels[0].value == least ? ends.low.levels[0].count : 0;
  });
  if (counts && least < 0 && others.low.levels[1].value > 0 && lowest->low.levels[0].count > 1 &&
      others.distinct.size() > kFewestOthers) {
    add(lowest - columns.begin(), lowest->low.levels[0], "table", 0, most);
  }
  if (codes.empty()) return std::nullopt;
  for (const std::string& value : settings.na) {
    if (const auto number = to_number(value); number && std::isfinite(*number))
      codes.insert(*number);
  }
  return Doubt{Check::codes, fault,
               fmt::format("If that is a code for a missing cell, use --na {} with --missing drop, "
                           "or in a noise study --missing model.",
                           fmt::join(codes, ","))};
}

}  // namespace latentsweep::host
