#include "host/input/formats/merged_cells.hpp"

#include <algorithm>

#include "host/text/numbers.hpp"

namespace latentsweep::host {

std::pair<Index, Index> column_and_row(std::string_view reference) {
  Index column = 0;
  std::size_t letters = 0;
  for (; letters < reference.size() && reference[letters] >= 'A' && letters < 5; ++letters) {
    column = column * 26 + (reference[letters] & 31);
  }
  return {column, to_index(reference.substr(letters)).value_or(0)};
}

MergedCells::MergedCells(ZipArchive& archive, const std::string& file, bool across)
    : XmlReader(archive, file), across_(across) {
  parse();
  std::ranges::sort(ranges_, {}, &Range::top);
}

void MergedCells::opened(const XmlTag& tag) {
  if (tag.name != "mergeCell") return;
  const std::string_view ends = tag["ref"];
  const auto [left, top] = column_and_row(ends.substr(0, ends.find(':')));
  const auto [right, bottom] = column_and_row(ends.substr(ends.find(':') + 1));
  if (left < 1 || left > right || right > kColumnsOfExcel) return;
  ranges_.push_back({top, across_ ? top : bottom, left - 1, (across_ ? right : left) - 1});
}

Index MergedCells::fill(Index row, std::vector<Field>& fields) {
  for (; next_ < ranges_.size() && ranges_[next_].top <= row; ++next_) {
    Range& range = ranges_[next_];
    if (range.top < row || range.left >= std::ssize(fields)) continue;
    range.text = fields[range.left].text;
    range.number = fields[range.left].number;
    open_.push_back(&range);
  }
  std::erase_if(open_, [row](const Range* range) { return range->bottom < row; });
  // What stands alone in its row is a title, however wide.
  if (across_ && std::ranges::count(fields, false, &Field::empty) < 2) return 0;
  Index bytes = 0;
  for (const Range* range : open_) {
    fields.resize(std::max<std::size_t>(fields.size(), range->right + 1));
    std::fill(&fields[range->left], &fields[range->right] + 1, Field{range->text, range->number});
    bytes += (range->right + 1 - range->left) * (1 + std::ssize(range->text));
  }
  return bytes;
}

void MergedCells::rewind() {
  next_ = 0;
  open_.clear();
}

}  // namespace latentsweep::host
