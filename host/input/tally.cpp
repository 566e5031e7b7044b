#include "host/input/tally.hpp"

#include <fast_float/fast_float.h>

#include "host/text/numbers.hpp"
#include "host/text/spelling.hpp"

namespace latentsweep::host {
namespace {

// As 1.234 could be, for a number that `mark` explains without groups.
bool could_be_grouped(std::string_view text, char mark) {
  if (text[0] == '-') text.remove_prefix(1);
  return text.size() >= 5 && text.size() <= 7 && text[text.size() - 4] == mark && text[0] != '0' &&
         text.find_first_of("eE") == std::string_view::npos;
}

// The commonest cell, as -12.345, without a branch on its sign; NaN for any other. Up to 15 digits
// and the power of ten are both exact, so their quotient is rounded correctly.
double short_decimal(std::string_view text, char mark) {
  static constexpr double kPowers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                       1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  static constexpr double kSigns[] = {1, -1};
  const int minus = text[0] == '-' ? 1 : 0;
  const char* const first = text.data() + minus;
  const char* const end = text.data() + text.size();
  if (first == end || end - first > std::ssize(kPowers)) return NAN;
  const char* at = first;
  Index digits = 0;
  const auto take_digits = [&] {
    for (; at != end && *at >= '0' && *at <= '9'; ++at) digits = digits * 10 + (*at - '0');
  };
  take_digits();
  if (at == end) return kSigns[minus] * static_cast<double>(digits);
  if (at == first || *at != mark) return NAN;
  const double power = kPowers[end - ++at];
  take_digits();
  return at == end ? kSigns[minus] * static_cast<double>(digits) / power : NAN;
}

}  // namespace

const Oddities& Tally::odd() const {
  static const Oddities kNone;
  return oddities ? *oddities : kNone;
}

Index Tally::numbers(Index rows) const {
  const Oddities& seen = odd();
  return rows - seen.missing.count - seen.undetected.count - seen.unusable.count + seen.infinities;
}

CellReader::CellReader(char mark, std::optional<double> undetected,
                       const std::vector<std::string>& missing)
    : mark_(mark), undetected_(undetected) {
  for (const std::string& value : missing) {
    const double number = to_number(value).value_or(NAN);
    std::isfinite(number) ? missing_numbers_.push_back(number) : missing_words_.push_back(value);
  }
}

bool CellReader::is_missing_word(std::string_view text) const {
  return !missing_words_.empty() && std::ranges::count(missing_words_, stripped(text)) > 0;
}

inline double CellReader::read(const Field& cell, Index record, Tally& tally) const {
  const std::string_view text = cell.text;
  const bool digit = text.size() == 1 && text[0] >= '0' && text[0] <= '9';  // as in sparse counts
  const double value = digit ? text[0] - '0' : read_longer(cell, record, tally);
  const bool code = !missing_numbers_.empty() && std::ranges::count(missing_numbers_, value) > 0;
  return code && !means_undetected(text) ? read_unusual("", record, tally) : value;
}

double CellReader::read_longer(const Field& cell, Index record, Tally& tally) const {
  const std::string_view text = cell.text;
  if (std::isfinite(cell.number)) return cell.number;
  if (text.empty()) {
    const char* const infinity = cell.number > 0 ? "inf" : "-inf";
    return read_unusual(cell.is_stored_number() ? infinity : "", record, tally);
  }
  double value = short_decimal(text, mark_);
  const char* const end = text.data() + text.size();
  const fast_float::parse_options options(fast_float::chars_format::general, mark_);
  if (std::isnan(value) &&
      (fast_float::from_chars_advanced(text.data(), end, value, options).ptr != end ||
       !std::isfinite(value))) {
    return read_unusual(text, record, tally);
  }
  if (!tally.marked && std::find(text.data(), end, mark_) != end) {
    tally.holds_mark = true;
    tally.marked = !could_be_grouped(text, mark_);
  }
  return value;
}

double CellReader::read_unusual(std::string_view text, Index record, Tally& tally) const {
  if (!tally.oddities) tally.oddities = std::make_unique<Oddities>();
  Oddities& odd = *tally.oddities;
  text = stripped(text);
  if (means_missing(text) || is_missing_word(text)) {
    odd.missing.add(record, text);
    return NAN;
  }
  if (means_undetected(text)) {
    odd.undetected.add(record, text);
    return undetected_.value_or(NAN);
  }
  const std::optional<double> own = numeral(text, mark_);
  const std::optional<double> other = numeral(text, other_mark(mark_));
  if (!own || std::isinf(*own)) {
    odd.infinities += own ? 1 : 0;
    (!own && other ? odd.other_mark : odd.unusable).add(record, text);
    return NAN;
  }
  tally.holds_mark = tally.holds_mark || text.find(mark_) != std::string_view::npos;
  tally.marked = tally.marked || !other;
  if (other && std::abs(*other) < std::abs(*own)) odd.grouped.add(record, text);
  if (text.ends_with('%')) odd.percent.add(record, text);
  return *own;
}

void CellReader::read_across(std::span<const Field> cells, Index record, std::span<Tally> tallies,
                             double* slots) const {
  for (Tally& tally : tallies) {
    const double value = read(cells[tally.position], record, tally);
    if (tally.slot >= 0) slots[tally.slot] = value;
  }
}

void CellReader::read_down(std::span<const Field> cells, Index record, Tally& tally, double* slot,
                           Index stride) const {
  for (Index i = 0; i < std::ssize(cells); ++i) {
    const double value = read(cells[i], record + i, tally);
    if (slot != nullptr) slot[i * stride] = value;
  }
}

}  // namespace latentsweep::host
