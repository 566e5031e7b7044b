#include "host/input/formats/splitter.hpp"

#include "host/input/formats/bytes.hpp"

namespace latentsweep::host {

std::size_t ending_length(std::string_view text) {
  if (text.starts_with("\r\r\n")) return 3;
  return text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1);
}

Splitter::Splitter(char separator, bool lenient) : separator_(separator), lenient_(lenient) {
  for (const char c : {'\n', '\r', separator, separator == ' ' ? '\t' : separator}) {
    stops_[static_cast<unsigned char>(c)] = true;
  }
}

inline const char* Splitter::past_padding(const char* at) const {
  while (*at == ' ' || (*at == '\t' && separator_ != '\t')) ++at;
  return at;
}

Splitter::Line Splitter::split(std::string_view text, bool last, std::vector<Field>& fields) {
  constexpr std::ptrdiff_t kLongestEnding = 3;
  fields.clear();
  if (!unescaped_.empty()) unescaped_.clear();
  const char* at = past_padding(text.data());
  end_ = text.data() + text.size();
  last_ = last;
  comment_ = lenient_ && *at == '#';
  breaks_ = 1;
  const bool runs = separator_ == ' ';
  const bool separator_starts_field = !runs && !is_break(separator_);
  for (;;) {
    if (fields.size() == kMostFields) return {Outcome::too_many_fields};
    Field& field = fields.emplace_back();
    // A single digit, as in sparse counts.
    if (*at >= '0' && *at <= '9' && at[1] == separator_ && separator_starts_field) {
      field.text = {at, 1};
      at = past_padding(at + 2);
      continue;
    }
    const Quote quote =
        *at == '"' || (*at == '\'' && lenient_) ? take_quoted(at, field) : Quote::literal;
    if (quote == Quote::literal) {
      const char* const first = at;
      while (!stops_[static_cast<unsigned char>(*at)]) ++at;
      const char* stop = at;
      while (stop != first && (stop[-1] == ' ' || stop[-1] == '\t')) --stop;
      field.text = {first, stop};
      if (runs) at = past_padding(at);
    } else if (quote != Quote::closed) {
      return {quote == Quote::open ? Outcome::open_quote : Outcome::needs_more};
    }
    if (is_break(*at)) break;
    if (!runs) at = past_padding(at + 1);
  }
  if (!last && end_ - at < kLongestEnding) return {Outcome::needs_more};
  return {Outcome::whole, at - text.data() + ending_length({at, end_}), breaks_};
}

bool Splitter::ends_field(const char* at) const {
  return stops_[static_cast<unsigned char>(separator_ == ' ' ? *at : *past_padding(at))];
}

// Stops at the end of the text, or of the line, where there is none.
const char* Splitter::closing_quote(const char* open, bool backslashes, bool one_line) const {
  const char* at = open + 1;
  for (; at != end_ && !(one_line && is_break(*at)); ++at) {
    const bool escapes = backslashes ? *at == '\\' : *at == *open;
    if (escapes && at[1] == *open) {
      ++at;
    } else if (*at == *open) {
      break;
    }
  }
  return at;
}

// A quote that does not end its field, as in `"big" cells`, is part of the text. But one that runs
// on over lines may have swallowed rows.
Splitter::Quote Splitter::take_quoted(const char*& at, Field& field) {
  const char quote = *at;
  // Most quotes hold one plain word or number, and have a separator next.
  const char* plain = at + 1;
  while (*plain != quote && !is_break(*plain)) ++plain;
  if (*plain == quote && plain[1] == separator_ && separator_ != ' ') {
    field = {.text = {at + 1, plain}, .quoted = true};
    at = plain + 1;
    return Quote::closed;
  }
  const bool one_line = comment_ || quote == '\'';
  const char* close = closing_quote(at, false, one_line);
  if (!last_ && (close == end_ || past_padding(close + 1) == end_)) return Quote::unknown;
  const auto closes = [&](const char* c) { return *c == quote && ends_field(c + 1); };
  const bool backslashes = !closes(close);  // as R's write.table escapes quotes
  if (backslashes) {
    const bool runs_on = close == end_ || std::any_of(at, close, is_break);
    close = closing_quote(at, true, true);
    if (!closes(close)) return runs_on && !one_line ? Quote::open : Quote::literal;
  }
  const std::string_view inside(at + 1, close);
  for (std::size_t i = 0; i < inside.size(); ++i) {
    if (!is_break(inside[i])) continue;
    i += ending_length(inside.substr(i)) - 1;
    ++breaks_;
  }
  field = {.text = unescaped(inside, quote, backslashes), .quoted = true};
  at = past_padding(close + 1);
  return Quote::closed;
}

std::string_view Splitter::unescaped(std::string_view text, char quote, bool backslashes) {
  if (text.find(quote) == std::string_view::npos) return text;
  std::string& plain = unescaped_.emplace_back();
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == (backslashes ? '\\' : quote) && i + 1 < text.size() && text[i + 1] == quote) ++i;
    plain += text[i];
  }
  return plain;
}

}  // namespace latentsweep::host
