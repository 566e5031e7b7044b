#include "host/input/sheet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/core/errors.hpp"
#include "host/input/column_roles.hpp"
#include "host/input/first_row.hpp"
#include "host/input/formats/limits.hpp"
#include "host/text/numbers.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;

Grid turned(const Grid& grid) {
  Grid result(grid[0].size());
  for (const std::vector<SampleCell>& row : grid) {
    for (std::size_t i = 0; i < row.size(); ++i) result[i].push_back(row[i]);
  }
  return result;
}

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
    notes_.push_back(fmt::format("The table of {} starts at {} {}, below {} of titles or comments.",
                                 source_, form().line_word, outline_.first_line,
                                 counted(outline_.titles, form().line_word)));
  }
  if (outline_.units_line > 0) {
    notes_.push_back(
        fmt::format("In {}, {} {} holds units.", source_, form().line_word, outline_.units_line));
  }
  if (outline_.short_header) {
    notes_.push_back(fmt::format(
        "The header of {} is one field short, so each later line starts with its name.", source_));
  }
  if (transposed_) {
    outline_.grid = turned(outline_.grid);
    notes_.push_back(fmt::format("The samples of {} are its columns (--transpose).", source_));
  }
  find_header(options);
  if (transposed_ && has_header_) find_annotations();
  read_names();
}

void Sheet::find_header(const FormOptions& options) {
  const Grid& grid = outline_.grid;
  const Form::Header known = form().header;
  const bool names_on_top =
      known == Form::Header::present || outline_.short_header || outline_.commented_header;
  if (known == Form::Header::absent) {
    has_header_ = false;
  } else if (options.header && (transposed_ || !names_on_top)) {
    has_header_ = *options.header;
  } else if (transposed_ || !names_on_top) {
    const FirstRow verdict = judge_first_row(grid);
    const std::string first = place(transposed_ ? 1 : outline_.first_line);
    if (verdict == FirstRow::unclear) {
      const auto number = std::ranges::find_if(grid[0], &SampleCell::is_number);
      throw InputError(
          fmt::format(
              "{}, {}: this may be a sample, or a header{}.", source_, first,
              number == grid[0].end() ? "" : " that holds numbers, such as " + number->text),
          options.text_alone
              ? "Start the file with a line of names that begin with a letter."
              : "Use --header yes if these are names, and --header no if it is a sample.");
    }
    if (verdict == FirstRow::counts_columns) {
      notes_.push_back(
          fmt::format("In {}, {} counts upward, so it is taken for the header.", source_, first));
    }
    has_header_ = verdict != FirstRow::sample;
  }
  // In a transposed file this is the top line, where samples may be numbered too.
  names_rows_ = (transposed_ && names_on_top) ||
                first_column_names_rows(grid, has_header_ ? 1 : 0, transposed_ && has_header_);
  if (!has_header_ && known == Form::Header::unknown) {
    notes_.push_back(fmt::format("{} has no {}, so its {}s are named by position.", source_,
                                 transposed_ ? "column of names" : "header",
                                 transposed_ ? form().line_word : "column"));
  }
  if (transposed_ && !names_rows_ && !grid[0][0].text.empty() && known == Form::Header::unknown) {
    notes_.push_back(fmt::format(
        "In {}, {} {} is not taken for the samples' names; if it holds them, use --drop 1.",
        source_, form().line_word, outline_.first_line));
  }
}

// A table of genes often describes each in a few columns, before the samples or after them.
void Sheet::find_annotations() {
  Grid& grid = outline_.grid;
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
  if (transposed_) {
    while (next_line()) {
      if (std::ssize(lines_) > kMostColumns + kMostColumns / 100) {
        throw InputError(fmt::format("{} has more than the limit of {}.", source_,
                                     counted(kMostColumns, "feature")),
                         "Give fewer features, or check whether --transpose is right for it.");
      }
      lines_.push_back(records_.line());
      header_.push_back(name_in(cells_[0]));
    }
  } else {
    next_line();
    std::vector<std::string> names;
    for (const Field& field : cells_) names.push_back(name_in(field));
    header_ = std::move(names);
  }
  if (!has_header_) {
    for (std::size_t i = 0; i < header_.size(); ++i) header_[i] = name_by_position(i);
  }
  if (names_rows_ && (transposed_ || !has_header_)) header_[0].clear();
}

bool Sheet::lacks_numbers(std::size_t position) const {
  const Grid& grid = outline_.grid;
  if (position >= grid[0].size()) return false;
  return std::all_of(grid.begin() + (has_header_ ? 1 : 0), grid.end(), [&](const auto& row) {
    return row[position].is_text() || row[position].kind == SampleCell::Kind::missing;
  });
}

char Sheet::likely_decimal_mark() const {
  Index lead = 0;  // of the cells that only a comma explains, over those that only a point does
  for (std::size_t row = has_header_ ? 1 : 0; row < std::min<std::size_t>(outline_.grid.size(), 20);
       ++row) {
    for (const SampleCell& cell : outline_.grid[row]) {
      if (cell.is_number())
        lead += (numeral(cell.text, ',') ? 1 : 0) - (numeral(cell.text, '.') ? 1 : 0);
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
    if (!holds_row_ && form().header == Form::Header::unknown && passes_over(fields)) continue;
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
  std::vector<Field> fields = records_.fields();
  if (outline_.short_header) fields.insert(fields.begin(), Field{});
  if (outline_.commented_header) {
    std::string_view& name = fields[0].text;
    const std::string_view bare =
        stripped(name.substr(std::min(name.find_first_not_of("#/"), name.size())));
    if (form().separator == ' ' && name.size() == 1) {
      fields.erase(fields.begin());
    } else if (!bare.empty() && !bare.starts_with("of ")) {
      name = bare;
    }
  }
  fields.resize(outline_.width);
  cells_ = padded_ = std::move(fields);
}

bool Sheet::passes_over(std::span<const Field> fields) {
  const std::size_t width = outline_.width;
  const bool plain = fields.size() == outline_.row_fields && fields.size() >= width &&
                     !fields[width - 1].empty() && !starts_like_comment(fields);
  if (!plain || footer_.count > 0) {
    if (std::ranges::all_of(fields, &Field::empty)) {
      last_blank_ = line_;
      if (width == 1) {
        ++held_blanks_;
      } else if (fields.size() > 1) {
        pass(empty_);
      }
      return true;
    }
    // Most such lines are rows whose last cell is missing, and those are told quickly.
    const bool may_be_note = footer_.count > 0 || last_blank_ == line_ - 1 ||
                             fields.size() != outline_.row_fields || width < 2 || fields[1].empty();
    if (may_be_note || starts_like_comment(fields)) {
      const SampleLine line = sample_line(fields, line_);
      if (line.comment ? !outline_.is_row(line) : is_note(line)) {
        pass(line.comment ? comments_ : footer_);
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
  pass(repeats_);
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

// As where files were joined.
bool Sheet::repeats_header(std::span<const Field> fields) const {
  if (!has_header_ || transposed_ || header_.size() < 2 || fields.size() < header_.size())
    return false;
  if (!std::ranges::equal(header_, fields.first(header_.size()), {}, {}, &Field::text))
    return false;
  // Below the names 0, 1, 2, a table of counts may well hold that row.
  return std::ranges::any_of(outline_.grid, [](const std::vector<SampleCell>& row) {
    return std::ranges::any_of(row, [](const SampleCell& cell) {
      return cell.is_text() || (cell.is_number() && cell.number != std::floor(cell.number));
    });
  });
}

void Sheet::fit(std::span<const Field> fields) {
  const std::size_t width = outline_.width;
  if (fields.size() < width && form().omits_empty_cells) {
    padded_.assign(fields.begin(), fields.end());
    padded_.resize(width);
    fields = padded_;
  }
  if (fields.size() >= width && std::ranges::all_of(fields.subspan(width), &Field::empty)) {
    cells_ = fields.first(width);
    return;
  }
  const bool against_first = outline_.first_fields == width;
  throw InputError(
      fmt::format("{}, {} {}: the row has {}, and {} {}.", source_, form().line_word, line_,
                  counted(std::ssize(fields), "field"),
                  against_first ? fmt::format("{} {} has", form().line_word, outline_.first_line)
                                : "the rows above it have",
                  width),
      length_remedy(fields.size(), width, form()));
}

void Sheet::pass(Passed& passed) const {
  if (passed.count++ == 0) passed.first = line_;
}

std::string Sheet::cross_word() const {
  return form().line_word == "column" ? "row" : "column";
}

std::string Sheet::place(Index record) const {
  return fmt::format("{} {}", transposed_ ? cross_word() : form().line_word, record);
}

std::string Sheet::place(Index record, std::size_t position) const {
  const std::string title = column_title(header_, position);
  if (!transposed_) return fmt::format("{}, {} {}", place(record), cross_word(), title);
  return fmt::format("{} {}{}, {}", form().line_word, lines_[position],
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
    passed.push_back(fmt::format("{} ({} {} {})", counted(lines.count, noun),
                                 lines.count > 1 ? "from" : "at", form().line_word, lines.first));
  }
  if (!passed.empty())
    notes.push_back(fmt::format("Passed over in {}: {}.", source_, listed(passed)));
  return notes;
}

}  // namespace latentsweep::host
