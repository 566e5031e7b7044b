// Text with a separator between its fields, as in RFC 4180 and as people depart from it.
#include <fmt/format.h>

#include "host/input/formats/readers.hpp"
#include "host/input/formats/splitter.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

class Delimited final : public TextRecords {
 public:
  Delimited(std::shared_ptr<Bytes> text, std::string source, const FormOptions& options)
      : TextRecords(std::move(text), std::move(source)), skipped_(options.skip) {
    rewind();
    const std::optional<char> declared = declared_separator();
    if (declared) {
      ++skipped_;
      take_line();
    }
    form_.separator = options.separator.value_or(declared.value_or(0));
    if (form_.separator == 0) {
      constexpr Index kFewestLines = 8;
      while (!ended_ && std::ssize(rest_) < kLongestLineBytes / 2 && breaks() < kFewestLines) {
        read_more();
      }
      form_.separator = find_separator(std::string(rest_), ended_, options);
    }
    splitter_ = Splitter(form_.separator);
    const std::string decoded = text_->description();
    form_.description = "text separated by " + separator_name(form_.separator) +
                        (decoded.empty() ? "" : " (" + decoded + ')');
  }

  bool next() override {
    for (;; read_more()) {
      if (rest_.empty() && ended_) return false;
      line_ = lines_read_ + 1;
      const Splitter::Line cut = splitter_.split(rest_, ended_, fields_);
      if (cut.outcome == Splitter::Outcome::needs_more) continue;
      if (cut.outcome != Splitter::Outcome::whole) refuse(cut.outcome);
      rest_.remove_prefix(cut.bytes);
      lines_read_ += cut.breaks;
      return true;
    }
  }

  void rewind() override {
    TextRecords::rewind();
    while (lines_read_ < skipped_ && !rest_.empty()) take_line();
  }

  Index expected_lines() const override {
    return fraction_used() > 0 ? std::llround(lines_read_ / fraction_used()) : 0;
  }

 private:
  // Excel takes a first line `sep=;` for an instruction.
  std::optional<char> declared_separator() const {
    std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
    if (line.size() == 7 && line.starts_with('"')) line = line.substr(1, 5);
    if (line.size() != 5 || !line.starts_with("sep=") || !can_separate(line[4])) return {};
    return line[4];
  }

  Index breaks() const {
    return std::max(std::ranges::count(rest_, '\n'), std::ranges::count(rest_, '\r'));
  }

  [[noreturn]] void refuse(Splitter::Outcome outcome) const {
    if (outcome == Splitter::Outcome::open_quote) {
      throw InputError(fmt::format("{}, line {}, field {}: a quote is never closed.", source_,
                                   line_, fields_.size()),
                       "Close the quote at the field's end, and write a quote inside it twice.");
    }
    throw refusal("the line is past the limit of " + counted(kMostColumns, "column"),
                  "Give fewer columns.");
  }

  Index skipped_;
  Splitter splitter_{','};
};

}  // namespace

void TextRecords::rewind() {
  text_->rewind();
  rest_ = {};
  bytes_read_ = lines_read_ = line_ = 0;
  read_more();
}

// Keeps what is left, in a window at least twice as long, so that a long line costs linear time.
void TextRecords::read_more() {
  constexpr std::size_t kWindowBytes = 1 << 18;  // stays in the second-level cache
  const std::size_t kept = rest_.size();
  if (kept >= kLongestLineBytes) {
    throw refusal("the line is longer than the limit of " + size_text(kLongestLineBytes),
                  "Check that the file is a table, and that this line closes its quotes.");
  }
  std::char_traits<char>::move(window_.data(), rest_.data(), kept);
  window_.resize(std::max({window_.size(), kWindowBytes + 1, 2 * kept + 1}));
  const std::span room(window_.data() + kept, window_.size() - 1 - kept);
  const std::size_t added = text_->read(room);
  ended_ = added < room.size();
  bytes_read_ += static_cast<Index>(added);
  window_[kept + added] = '\n';
  rest_ = {window_.data(), kept + added};
}

std::string_view TextRecords::take_line() {
  line_ = ++lines_read_;
  auto end = std::ranges::find_if(rest_, is_break);
  for (; !ended_ && rest_.end() - end <= 3; end = std::ranges::find_if(rest_, is_break))
    read_more();
  const std::string_view line(rest_.begin(), end);
  rest_.remove_prefix(line.size() + ending_length({end, rest_.end()}));
  return line;
}

InputError TextRecords::refusal(std::string_view fault, const std::string& remedy) const {
  return {fmt::format("{}, line {}: {}.", source_, std::max<Index>(line_, 1), fault), remedy};
}

std::unique_ptr<Records> read_delimited(std::shared_ptr<Bytes> text, const std::string& source,
                                        const FormOptions& options) {
  return std::make_unique<Delimited>(std::move(text), source, options);
}

}  // namespace latentsweep::host
