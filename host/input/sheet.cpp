#include "host/input/sheet.hpp"

#include <fmt/format.h>

#include "host/input/formats/bytes.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

std::string name_in(const Field& field) {
  return std::string(stripped(field_text(field)));
}

}  // namespace

Sheet::Sheet(Records& records, std::string source, const FormOptions& options)
    : records_(records), source_(std::move(source)), transposed_(options.transposed) {
  const Index skip = form().header == Form::Header::present ? 0 : options.skip;
  outline_ = find_outline(take_sample(records_, skip), form(), options, source_);
  if (outline_.width == 0) throw InputError(source_ + " has no columns.", "Give a table.");
  if (outline_.titles > 0) {
    note("The table of {} starts at {}, below {} of titles or comments.",
         form().place(outline_.first_line), counted(outline_.titles, form().line_word));
  }
  if (outline_.units_line > 0) note("In {}, {} holds units.", form().place(outline_.units_line));
  if (outline_.short_header)
    note("The header of {} is one field short, so each later line starts with its name.");
  if (transposed_) {
    const Corner lines = std::exchange(outline_.grid, Corner(grid()[0].size()));
    for (const std::vector<SampleCell>& line : lines) {
      for (std::size_t i = 0; i < line.size(); ++i) outline_.grid[i].push_back(line[i]);
    }
    note("The samples of {} are its columns (--transpose).");
  }
  find_header(options);
  if (transposed_ && has_header_) find_annotations();
  read_names();
}

void Sheet::note(std::string_view sentence, std::string_view first, std::string_view second) {
  notes_.push_back(fmt::format(fmt::runtime(sentence), source_, first, second));
}

bool Sheet::starts_with_names(const FormOptions& options) {
  const FirstRow verdict = judge_first_row(grid());
  const std::string first = place(transposed_ ? 1 : outline_.first_line);
  if (verdict == FirstRow::counts_columns)
    note("In {}, {} counts upward, so it is taken for the header.", first);
  if (verdict != FirstRow::unclear) return verdict != FirstRow::sample;
  const auto number = std::ranges::find_if(grid()[0], &SampleCell::is_number);
  throw InputError(
      fmt::format("{}, {}: this may be a sample, or a header{}.", source_, first,
                  number == grid()[0].end() ? "" : " that holds numbers, such as " + number->text),
      options.text_alone
          ? "Start the file with a line of names that begin with a letter."
          : "Use --header yes if these are names, and --header no if it is a sample.");
}

void Sheet::find_header(const FormOptions& options) {
  const bool names_on_top =
      form().header == Form::Header::present || outline_.short_header || outline_.commented_header;
  has_header_ = form().header != Form::Header::absent;
  if (has_header_ && (transposed_ || !names_on_top))
    has_header_ = options.header ? *options.header : starts_with_names(options);
  // In a transposed file this is the top line, where samples may be numbered too.
  names_rows_ = (transposed_ && names_on_top) ||
                first_column_names_rows(grid(), has_header_ ? 1 : 0, transposed_ && has_header_);
  if (!form().by_hand()) return;
  if (!has_header_) {
    note("{} has no {}, so its {}s are named by position.",
         transposed_ ? "column of names" : "header", transposed_ ? form().line_word : "column");
  }
  if (transposed_ && !names_rows_ && !grid()[0][0].text.empty()) {
    note("In {}, {} is not taken for the samples' names; if it holds them, use --drop 1.",
         form().place(outline_.first_line));
  }
}

// A table of genes often describes each in a few columns, before the samples or after them.
void Sheet::find_annotations() {
  Corner& grid = outline_.grid;
  records_.rewind();
  next_line();
  std::vector<std::string> names;
  for (const Field& field : cells_.subspan(1)) names.push_back(names_rows_ ? name_in(field) : "");
  const auto [first, end] = samples_among(names, [&](std::size_t i) {
    return i + 1 < grid.size() ? std::vector(grid[i + 1].begin() + 1, grid[i + 1].end())
                               : std::vector<SampleCell>();
  });
  left_out_ = annotations_around(names, first, end, 1);
  annotations_ = static_cast<Index>(first);
  closing_annotations_ = names.size() - end;
  grid.resize(std::min(grid.size(), end + 1));
  grid.erase(grid.begin() + 1, grid.begin() + std::min(first + 1, grid.size()));
}

void Sheet::read_names() {
  records_.rewind();
  if (!transposed_ && next_line())
    std::ranges::transform(cells_, std::back_inserter(header_), name_in);
  while (transposed_ && next_line()) {
    if (lines_.size() > kMostFields) {
      throw InputError(
          source_ + " has more than the limit of " + counted(kMostColumns, "feature") + '.',
          "Give fewer features, or check whether --transpose is right for it.");
    }
    lines_.push_back(records_.line());
    header_.push_back(name_in(cells_[0]));
  }
  for (std::size_t i = 0; !has_header_ && i < header_.size(); ++i) header_[i] = name_by_position(i);
  if (names_rows_ && (transposed_ || !has_header_)) header_[0].clear();
}

bool Sheet::lacks_numbers(std::size_t position) const {
  return position < grid()[0].size() && std::ranges::all_of(first_samples(), [&](const auto& row) {
           return row[position].is_text() || row[position].is_missing();
         });
}

char Sheet::likely_decimal_mark() const {
  Index lead = 0;  // of the cells that only a comma explains, over those that only a point does
  for (std::size_t row = has_header_ ? 1 : 0; row < grid().size() && row < 20; ++row) {
    for (const SampleCell& cell : grid()[row]) {
      lead += cell.is_number() ? !numeral(cell.text, '.') - !numeral(cell.text, ',') : 0;
    }
  }
  return lead > 0 || (lead == 0 && form().separator == ';') ? ',' : '.';
}

void Sheet::rewind() {
  records_.rewind();
  held_blanks_ = 0;
  holds_row_ = false;
  last_blank_ = -1;
  empty_ = comments_ = repeats_ = footer_ = {};
  if (has_header_ && !transposed_) next_line();
}

bool Sheet::next() {
  if (!next_line()) return false;
  if (transposed_ && has_header_)
    cells_ = cells_.first(cells_.size() - closing_annotations_).subspan(1 + annotations_);
  return true;
}

bool Sheet::next_line() {
  while (holds_row_ || records_.next()) {
    const std::span<const Field> fields = records_.fields();
    line_ = records_.line();
    if (line_ < outline_.first_line || line_ == outline_.units_line) continue;
    if (line_ == outline_.first_line) {
      take_first_line();
      return true;
    }
    if (!holds_row_ && form().by_hand() && passes_over(fields)) continue;
    // With a single column, a blank line between rows is a missing cell.
    holds_row_ = held_blanks_ > 0;
    if (holds_row_) line_ -= held_blanks_--;
    if (holds_row_) padded_.assign(1, Field{});
    fit(holds_row_ ? padded_ : fields);
    return true;
  }
  return false;
}

void Sheet::take_first_line() {
  padded_ = records_.fields();
  if (outline_.short_header) padded_.insert(padded_.begin(), Field{});
  if (outline_.mark_alone) {
    padded_.erase(padded_.begin());
  } else if (outline_.commented_header) {
    std::string_view& name = padded_[0].text;
    const auto bare = stripped(name.substr(std::min(name.find_first_not_of("#/"), name.size())));
    if (!bare.empty() && !bare.starts_with("of ")) name = bare;
  }
  padded_.resize(outline_.width);
  cells_ = padded_;
}

bool Sheet::passes_over(std::span<const Field> fields) {
  const std::size_t width = outline_.width;
  const bool plain = fields.size() == outline_.row_fields && fields.size() >= width &&
                     !fields[width - 1].empty() && !starts_like_comment(fields);
  if (!plain || footer_.count > 0) {
    if (std::ranges::all_of(fields, &Field::empty)) {
      last_blank_ = line_;
      if (width == 1) ++held_blanks_;
      if (width > 1 && fields.size() > 1) empty_.add(line_);
      return true;
    }
    // Most such lines are rows whose last cell is missing, and those are told quickly.
    const bool may_be_note = footer_.count > 0 || last_blank_ == line_ - 1 ||
                             fields.size() != outline_.row_fields || width < 2 || fields[1].empty();
    if (may_be_note || starts_like_comment(fields)) {
      const SampleLine line = sample_line(fields, line_);
      if (line.comment ? !outline_.is_row(line) : is_note(line)) {
        (line.comment ? comments_ : footer_).add(line_);
        return true;
      }
    }
  }
  if (footer_.count > 0) {
    throw InputError(fmt::format("{0}, {1} {2}: this is no row of the table, yet {1} {3} is one.",
                                 source_, form().line_word, footer_.first, line_),
                     "Complete it, remove it, or start it with # if it is a note.");
  }
  if (!repeats_header(fields)) return false;
  repeats_.add(line_);
  return true;
}

// A line cut short within its first field must not pass for one.
bool Sheet::is_note(const SampleLine& line) const {
  if (!line.starts_with_text || outline_.width == 1) return false;
  const bool apart = last_blank_ == line_ - 1 || footer_.count > 0;
  const bool fits =
      form().omits_empty_cells || (line.fields >= outline_.width && line.width <= outline_.width);
  const bool sparse = line.filled == 1 || (line.filled == 2 && outline_.usual_filled > 4);
  if (apart) return fits ? sparse : line.numbers < 2 || 2 * line.numbers < line.filled;
  if (line.numbers > 0 || (fits && line.filled > 1)) return false;
  const std::string& text = line.cells[0].text;
  return (!outline_.text_first && !text.empty()) || text.ends_with(':') ||
         text.find(": ") != std::string::npos;
}

// As where files were joined. Below the names 0, 1, 2, a table of counts may well hold that row.
bool Sheet::repeats_header(std::span<const Field> fields) const {
  if (!has_header_ || transposed_ || header_.size() < 2 || fields.size() < header_.size())
    return false;
  const auto is_no_count = [](const SampleCell& cell) {
    return cell.is_text() || (cell.is_number() && !is_whole(cell.number));
  };
  return std::ranges::equal(header_, fields.first(header_.size()), {}, {}, &Field::text) &&
         std::ranges::any_of(
             grid(), [&](const auto& row) { return std::ranges::any_of(row, is_no_count); });
}

void Sheet::fit(std::span<const Field> fields) {
  const std::size_t width = outline_.width;
  if (fields.size() < width && form().omits_empty_cells) {
    padded_.assign(fields.begin(), fields.end());
    padded_.resize(width);
    fields = padded_;
  }
  cells_ = fields.first(std::min(width, fields.size()));
  if (fields.size() >= width && std::ranges::all_of(fields.subspan(width), &Field::empty)) return;
  const std::string others = outline_.first_fields == width
                                 ? form().place(outline_.first_line) + " has"
                                 : "the rows above it have";
  throw InputError(fmt::format("{}, {}: the row has {}, and {} {}.", source_, form().place(line_),
                               counted(std::ssize(fields), "field"), others, width),
                   length_remedy(fields.size(), width, form()));
}

std::string Sheet::place(Index record) const {
  return fmt::format("{} {}", transposed_ ? cross_word() : form().line_word, record);
}

std::string Sheet::place(Index record, std::size_t position) const {
  const std::string title = column_title(header_, position);
  if (!transposed_) return fmt::format("{}, {} {}", place(record), cross_word(), title);
  return fmt::format("{}{}, {}", form().place(lines_[position]),
                     title.starts_with('"') ? " (" + title + ')' : "", place(record));
}

std::vector<std::string> Sheet::notes() const {
  std::vector<std::string> notes = form().notes;
  notes.insert(notes.end(), notes_.begin(), notes_.end());
  std::vector<std::string> passed;
  for (const auto& [lines, noun] : {std::pair{empty_, "empty row"},
                                    {comments_, "comment"},
                                    {repeats_, "repeated header"},
                                    {footer_, "closing note"}}) {
    if (lines.count == 0) continue;
    passed.push_back(fmt::format("{} ({} {})", counted(lines.count, noun),
                                 lines.count > 1 ? "from" : "at", form().place(lines.first)));
  }
  if (!passed.empty())
    notes.push_back(fmt::format("Passed over in {}: {}.", source_, listed(passed)));
  return notes;
}

}  // namespace latentsweep::host
