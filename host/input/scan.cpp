#include "host/input/scan.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>

#include "host/text/spelling.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep::host {
namespace {

using ShapeCheck = std::function<void(Index rows, Index columns)>;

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
Index make_room(const Sheet& sheet, const ShapeCheck& check_size, Scan& scan) {
  constexpr Index kFirstValues = 1 << 16;
  if (scan.rows == 0) return std::max<Index>(kFirstValues / std::max<Index>(scan.slots, 1), 1);
  const Index expected = sheet.expected_lines();
  check_size(std::max(scan.rows, expected / 5 * 4), scan.slots);
  const Index room = std::max(expected + expected / 4, scan.rows + scan.rows / 2 + 1);
  reserve_in_huge_pages(scan.values, room * scan.slots);
  for (auto& [position, names] : scan.names) names.reserve(room);
  return room;
}

void scan_rows(Sheet& sheet, const CellReader& reader, const ShapeCheck& check_size, Scan& scan) {
  for (Index room = 0; sheet.next(); ++scan.rows) {
    kernels::stop_if_cancelled_every(256, scan.rows);
    if (scan.rows == room) room = make_room(sheet, check_size, scan);
    const std::span<const Field> cells = sheet.cells();
    const Index record = scan.last_record = sheet.record(0);
    scan.values.resize(scan.values.size() + scan.slots);
    reader.read_across(cells, record, scan.tallies, scan.values.data() + scan.rows * scan.slots);
    for (auto& [position, column] : scan.texts) {
      column.add(record, reader.is_missing_word(cells[position].text) ? Field{} : cells[position]);
      if (position > 0) note_summary(cells[position], record, scan);
    }
    note_summary(cells[0], record, scan);
    for (auto& [position, names] : scan.names) names.push_back(field_text(cells[position]));
    if (scan.keeps_records) scan.records.push_back(record);
  }
}

// Each line goes straight to its place in the matrix, so that no second copy is held.
void scan_columns(Sheet& sheet, const CellReader& reader, const ShapeCheck& check_size,
                  Scan& scan) {
  std::vector<Tally*> tallies(sheet.header().size());
  for (Tally& tally : scan.tallies) tallies[tally.position] = &tally;
  for (std::size_t position = 0; position < tallies.size() && sheet.next(); ++position) {
    kernels::stop_if_cancelled_every(16, static_cast<Index>(position));
    const std::span<const Field> cells = sheet.cells();
    if (position == 0) {
      scan.rows = std::ssize(cells);
      if (scan.rows == 0) return;
      check_size(scan.rows, scan.slots);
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
      if (text != scan.texts.end())
        text->second.add(sheet.record(i),
                         reader.is_missing_word(cells[i].text) ? Field{} : cells[i]);
    }
    if (const auto names = scan.names.find(position); names != scan.names.end()) {
      std::ranges::transform(cells, std::back_inserter(names->second), field_text);
    }
  }
}

}  // namespace

void scan_sheet(Sheet& sheet, const CellReader& reader, const ShapeCheck& check_size, Scan& scan) {
  sheet.rewind();
  (sheet.transposed() ? scan_columns : scan_rows)(sheet, reader, check_size, scan);
}

const NumberColumn* earliest(const std::vector<NumberColumn>& columns, Sightings Oddities::*kind) {
  const NumberColumn* first = nullptr;
  for (const NumberColumn& column : columns) {
    const Sightings& seen = column.tally->odd().*kind;
    if (seen.count == 0) continue;
    if (first == nullptr || seen.first_record < (first->tally->odd().*kind).first_record)
      first = &column;
  }
  return first;
}

}  // namespace latentsweep::host
