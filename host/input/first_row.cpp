// Whether a table's first row, and its first column, hold names.
#include <set>
#include <unordered_set>

#include "host/input/formats/splitter.hpp"
#include "host/input/sample.hpp"

namespace latentsweep::host {
namespace {

bool rises(const std::vector<double>& numbers) {
  return std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end();
}

// A cell of the first row, and what stands below it.
struct Head {
  SampleCell cell;
  std::string text_below = {};  // the first that is no number
  bool alike_below = true;      // whether the other texts differ from that only in their digits
  Index texts = 0;
  Index numbers = 0;
  Index whole_numbers = 0;
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  bool recurs = false;

  bool is_inside() const { return cell.number >= least && cell.number <= most; }

  void add(const SampleCell& below) {
    recurs = recurs || below.text == cell.text;
    if (below.is_number()) {
      ++numbers;
      whole_numbers += is_whole(below.number) ? 1 : 0;
      least = std::min(least, below.number);
      most = std::max(most, below.number);
    } else if (below.is_text()) {
      if (texts++ == 0) text_below = below.text;
      alike_below = alike_below && without_digits(below.text) == without_digits(text_below);
    }
  }
};

// Years, doses and wavelengths make a header of numbers. So do the numbers of genes.
bool stands_apart(const std::vector<double>& first, const std::vector<const Head*>& heads) {
  constexpr Index kFewestBelow = 5;
  if (first.empty() || heads[0]->numbers < kFewestBelow) return false;
  if (first.size() == 1) return first[0] == 0 && heads[0]->whole_numbers == 0;  // a pandas Series
  // Unless they are one-hot.
  if (first == std::vector{0.0, 1.0} && std::max(heads[0]->most, heads[1]->most) > 1) return true;
  std::size_t inside = 0;
  bool even = first.size() > 3;
  Index fractions_less_wholes = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    inside += heads[i]->is_inside() ? 1 : 0;
    const double step = first[1] - first[0];
    even = even && std::abs(first[i] - first[0] - step * i) < 1e-6 * std::abs(step);
    fractions_less_wholes += heads[i]->numbers - 2 * heads[i]->whole_numbers;
  }
  const bool whole = std::ranges::all_of(first, is_whole);
  const bool distinct = std::set(first.begin(), first.end()).size() == first.size();
  const bool outside = inside == 0;
  if (whole && distinct && first.size() > 5 && 4 * inside < first.size()) return true;
  if (whole && fractions_less_wholes > 0 && (distinct || outside)) return true;
  return even || (outside && rises(first) && (whole || first.size() > 3));
}

}  // namespace

FirstRow judge_first_row(const Corner& grid) {
  const auto is_gap = [](const SampleCell& cell) { return !cell.is_text() && !cell.is_number(); };
  if (grid[0].size() > 1 && std::ranges::all_of(grid[0], is_gap)) return FirstRow::sample;
  std::vector<Head> heads;
  for (std::size_t i = 0; i < grid[0].size(); ++i) {
    heads.push_back({grid[0][i]});
    for (std::size_t row = 1; row < grid.size(); ++row) heads[i].add(grid[row][i]);
  }
  std::vector<double> numbers;
  std::vector<std::string> number_cells;
  std::vector<const Head*> number_heads;
  std::size_t names = 0;  // text above numbers
  bool odd = heads.size() > 1 && heads[0].cell.text.empty();
  for (const Head& head : heads) {
    if (head.cell.is_number()) {
      numbers.push_back(head.cell.number);
      number_cells.push_back(head.cell.text);
      number_heads.push_back(&head);
    } else if (head.cell.is_text() && !head.recurs) {
      names += head.numbers > head.texts ? 1 : 0;
      // Among words that are all different, another word is no surprise.
      const bool among_names = head.texts > 2 && head.texts > head.numbers && !head.alike_below;
      odd = odd ||
            (!among_names && without_digits(head.cell.text) != without_digits(head.text_below));
    }
    odd = odd || (!head.cell.quoted && joins_numbers(head.cell.text));
  }
  if (numbers.empty()) {
    // A sample may have its name or class, and no measurement.
    const auto unmeasured = [](const Head& head) {
      return !head.cell.is_text() && head.numbers > 0;
    };
    if (names == 0 && std::ranges::any_of(heads, unmeasured) && !heads[0].cell.text.empty()) {
      return odd ? FirstRow::unclear : FirstRow::sample;
    }
    const bool all_text = heads.size() == 1 || heads[0].numbers + heads.back().numbers == 0;
    return all_text && std::ranges::all_of(heads, &Head::recurs) ? FirstRow::sample
                                                                 : FirstRow::names;
  }
  if (counts_upward(number_cells) && (numbers.size() >= 3 || heads[0].cell.text.empty())) {
    // Among small whole numbers, 0, 1, 2 may be a sample.
    const bool among = std::ranges::all_of(number_heads, [](const Head* head) {
      return head->whole_numbers == head->numbers && head->is_inside();
    });
    const bool named = names > 0 || heads[0].cell.text.empty() || numbers.size() > 6;
    return among && !named ? FirstRow::unclear : FirstRow::counts_columns;
  }
  if (names > 0) {
    // A sample with a cell like <LOD has fractions that lie among those below.
    for (const Head& head : heads) {
      if (head.is_inside() && !is_whole(head.cell.number)) return FirstRow::unclear;
    }
    return names >= numbers.size() || rises(numbers) ? FirstRow::names : FirstRow::unclear;
  }
  return odd || stands_apart(numbers, number_heads) ? FirstRow::unclear : FirstRow::sample;
}

bool first_column_names_rows(const Corner& grid, std::size_t first_row, bool numbered) {
  if (grid[0].size() == 1 || first_row >= grid.size()) return false;
  std::unordered_set<std::string> names;
  std::vector<double> numbers;
  for (std::size_t row = first_row; row < grid.size(); ++row) {
    const SampleCell& cell = grid[row][0];
    if (!(cell.is_text() || cell.is_number()) || !names.insert(cell.text).second) return false;
    if (cell.is_number()) numbers.push_back(cell.number);
  }
  if (numbers.empty()) return true;
  if (!numbered || numbers.size() != names.size() || numbers.size() < 3 || numbers[0] < 0 ||
      !rises(numbers) || !std::ranges::all_of(numbers, is_whole)) {
    return false;
  }
  // A few counts may rise by chance.
  constexpr std::size_t kFewestRising = 7;
  const bool consecutive = numbers.back() - numbers[0] + 1 == static_cast<double>(numbers.size());
  return numbers.size() >= kFewestRising || consecutive || grid[0][0].text.empty();
}

bool counts_upward(const std::vector<std::string>& cells) {
  const std::size_t first = !cells.empty() && cells[0] == "1" ? 1 : 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(first + i)) return false;
  }
  return true;
}

std::string without_digits(std::string text) {
  std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
  return text;
}

}  // namespace latentsweep::host
