#include "host/input/scan.hpp"

#include <fast_float/fast_float.h>
#include <sys/mman.h>

#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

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

void note_summary(const Field& cell, Index record, Scan& scan) {
  if (names_a_summary(cell.text)) scan.summaries[std::string(cell.text)].add(record, cell.text);
}

// With small pages, faults take a third of the time for a table of counts.
void reserve_in_huge_pages(std::vector<double>& values, Index size) {
  constexpr std::size_t kHugePage = 2 << 20;
  values.reserve(size);
  void* start = values.data();
  std::size_t bytes = values.capacity() * sizeof(double);
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr) {
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
}

// The values should move only while they are few, since a move holds them twice. Room that is never
// written takes no memory, so the estimate is rounded well up.
Index make_room(const Sheet& sheet, const SizeCheck& check_size, Scan& scan) {
  constexpr Index kFirstValues = 1 << 16;
  if (scan.rows == 0) return std::max<Index>(kFirstValues / std::max<Index>(scan.slots, 1), 1);
  const Index expected = sheet.expected_lines();
  check_size(sheet.source(), std::max(scan.rows, expected / 5 * 4), scan.slots, {});
  const Index room = std::max(expected + expected / 4, scan.rows + scan.rows / 2 + 1);
  reserve_in_huge_pages(scan.values, room * scan.slots);
  for (auto& [position, names] : scan.names) names.reserve(room);
  return room;
}

void scan_rows(Sheet& sheet, const CellReader& reader, const SizeCheck& check_size, Scan& scan) {
  for (Index room = 0; sheet.next(); ++scan.rows) {
    kernels::stop_if_cancelled_every(256, scan.rows);
    if (scan.rows == room) room = make_room(sheet, check_size, scan);
    const std::span<const Field> cells = sheet.cells();
    const Index record = scan.last_record = sheet.record(0);
    scan.values.resize(scan.values.size() + scan.slots);
    reader.read_across(cells, record, scan.tallies, scan.values.data() + scan.rows * scan.slots);
    for (auto& [position, column] : scan.texts) {
      column.add(record, reader.as_text(cells[position]));
      if (position > 0) note_summary(cells[position], record, scan);
    }
    note_summary(cells[0], record, scan);
    for (auto& [position, names] : scan.names) names.push_back(field_text(cells[position]));
    if (scan.keeps_records) scan.records.push_back(record);
  }
}

// Each line goes straight to its place in the matrix, so that no second copy is held.
void scan_columns(Sheet& sheet, const CellReader& reader, const SizeCheck& check_size, Scan& scan) {
  std::vector<Tally*> tallies(sheet.header().size());
  for (Tally& tally : scan.tallies) tallies[tally.position] = &tally;
  for (std::size_t position = 0; position < tallies.size() && sheet.next(); ++position) {
    kernels::stop_if_cancelled_every(16, static_cast<Index>(position));
    const std::span<const Field> cells = sheet.cells();
    if (position == 0) {
      scan.rows = std::ssize(cells);
      if (scan.rows == 0) return;
      check_size(sheet.source(), scan.rows, scan.slots, {});
      reserve_in_huge_pages(scan.values, scan.rows * scan.slots);
      scan.values.resize(scan.rows * scan.slots);
      scan.last_record = sheet.record(0) + scan.rows - 1;
    }
    if (Tally* const tally = tallies[position]) {
      reader.read_down(cells, sheet.record(0), *tally,
                       tally->slot < 0 ? nullptr : scan.values.data() + tally->slot, scan.slots);
    }
    const auto text = scan.texts.find(position);
    for (std::size_t i = 0; (position == 0 || text != scan.texts.end()) && i < cells.size(); ++i) {
      note_summary(cells[i], sheet.record(i), scan);
      if (text != scan.texts.end()) text->second.add(sheet.record(i), reader.as_text(cells[i]));
    }
    if (const auto names = scan.names.find(position); names != scan.names.end()) {
      std::ranges::transform(cells, std::back_inserter(names->second), field_text);
    }
  }
}

}  // namespace

void Sightings::merge(const Sightings& more, std::size_t at) {
  if (more.count == 0) return;
  if (count == 0 || std::pair(more.first_record, at) < std::pair(first_record, position)) {
    *this = {count, more.first_record, more.first_cell, at};
  }
  count += more.count;
}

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

void scan_sheet(Sheet& sheet, const CellReader& reader, const SizeCheck& check_size, Scan& scan) {
  sheet.rewind();
  (sheet.transposed() ? scan_columns : scan_rows)(sheet, reader, check_size, scan);
}

Sightings sightings_in(const Tallies& columns, Sightings Oddities::*kind) {
  Sightings all;
  for (const Tally* column : columns) all.merge(column->odd().*kind, column->position);
  return all;
}

}  // namespace latentsweep::host
