#include "host/input/formats/arff_words.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/input/formats/limits.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {

std::optional<std::string_view> ArffWords::raw_line() {
  constexpr std::size_t kBlockBytes = std::size_t{1} << 16;
  for (std::size_t end = next_;; ++end) {
    if (end == buffer_.size()) {
      if (static_cast<Index>(end - next_) > kLongestLineBytes) {
        ++line_;
        throw refusal("the line is longer than " + size_text(kLongestLineBytes),
                      "Check that the file has line endings.");
      }
      buffer_.erase(0, next_);
      passed_ += static_cast<Index>(next_);
      end -= next_;
      next_ = 0;
      buffer_.resize(end + kBlockBytes);
      buffer_.resize(end + text_->read(std::span(buffer_).subspan(end)));
      if (buffer_.empty()) return std::nullopt;
      if (end == buffer_.size()) buffer_ += '\r';
    }
    const char c = buffer_[end];
    if (c != '\n' && c != '\r') continue;
    const std::string_view line = std::string_view(buffer_).substr(next_, end - next_);
    const bool ends_previous = c == '\n' && after_return_ && line.empty();
    after_return_ = c == '\r';
    next_ = end + 1;
    if (!ends_previous) return line;
  }
}

bool ArffWords::next_line() {
  while (const std::optional<std::string_view> line = raw_line()) {
    ++line_;
    whole_ = *line;
    restart_line();
    if (!at_line_end()) return true;
  }
  whole_ = rest_ = {};
  return false;
}

void ArffWords::restart_line() {
  rest_ = whole_;
  unescaped_.clear();
  unescaped_.reserve(whole_.size());  // so that no word moves the earlier ones
}

void ArffWords::rewind() {
  text_->rewind();
  *this = ArffWords(*text_, source_);
}

bool ArffWords::at(char c) {
  while (rest_.starts_with(' ') || rest_.starts_with('\t')) rest_.remove_prefix(1);
  return rest_.starts_with(c);
}

bool ArffWords::at_line_end() {
  return at('%') || rest_.empty();
}

bool ArffWords::take(char c) {
  if (!at(c)) return false;
  rest_.remove_prefix(1);
  return true;
}

Field ArffWords::word(std::string_view ends) {
  if (at('\'') || at('"')) return {.text = quoted_word(), .quoted = true};
  const auto is_end = [ends](char c) { return c == '%' || std::ranges::count(ends, c) > 0; };
  const std::string_view text(rest_.begin(), std::ranges::find_if(rest_, is_end));
  rest_.remove_prefix(text.size());
  return {.text = trimmed(text)};
}

std::string_view ArffWords::quoted_word() {
  const std::string remedy =
      "Close the quote at the value's end, and write \\ before one inside it.";
  const std::size_t start = unescaped_.size();
  std::size_t at = 1;
  for (; at < rest_.size() && rest_[at] != rest_[0]; ++at) {
    char c = rest_[at];
    if (c == '\\' && at + 1 < rest_.size()) {
      c = rest_[++at];
      c = c == 'n' ? '\n' : c == 'r' ? '\r' : c == 't' ? '\t' : c;
    }
    unescaped_ += c;
  }
  if (at == rest_.size()) throw refusal("a quote is never closed", remedy);
  rest_.remove_prefix(at + 1);
  if (!rest_.empty() && std::string_view(" \t,{}%").find(rest_[0]) == std::string_view::npos) {
    throw refusal("text follows a closing quote", remedy);
  }
  return std::string_view(unescaped_).substr(start);
}

double ArffWords::fraction_read() const {
  const Index fetched = passed_ + std::ssize(buffer_);
  const double used = fetched == 0 ? 1 : static_cast<double>(bytes_read()) / fetched;
  return text_->fraction_read() * used;
}

engine::InputError ArffWords::refusal(std::string_view fault, const std::string& remedy) const {
  return {fmt::format("{}, line {}: {}.", source_, line_, fault), remedy};
}

}  // namespace latentsweep::host
