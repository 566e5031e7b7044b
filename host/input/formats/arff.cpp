// Weka's ARFF, dense or sparse.
#include <fmt/format.h>

#include <algorithm>

#include "host/input/formats/readers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr std::string_view kEndsKeyword = " \t'\"";

struct Attribute {
  enum class Type { numeric, nominal, text };
  std::string name;
  Type type = Type::text;
  std::vector<std::string> values = {};  // of a nominal one, sorted
  std::string first_value = {};          // as declared
};

class Arff final : public TextRecords {
 public:
  Arff(std::shared_ptr<Bytes> text, std::string source)
      : TextRecords(std::move(text), std::move(source)) {
    form_.header = Form::Header::present;
    const std::string encoding = text_->description();
    form_.description = encoding.empty() ? "ARFF" : "ARFF, " + encoding;
  }

  // It takes two lines, since a table's first name may be `@relation` too.
  bool starts_with_declarations() {
    const auto next_keyword = [this] {
      return next_line() && at('@') ? lower_case(word(kEndsKeyword).text) : "";
    };
    rewind();
    const std::string first = next_keyword();
    if ((first != "@relation" && first != "@attribute") || next_keyword().empty()) return false;
    rewind();
    return true;
  }

  bool next() override {
    fields_.clear();
    if (attributes_.empty()) {
      read_header();
      return true;
    }
    if (!next_line()) return false;
    if (++rows_ > kMostRows) {
      throw refusal("the file has more than " + counted(kMostRows, "row"),
                    "Give a sample of its rows.");
    }
    take('{') ? read_sparse_row() : read_dense_row();
    read_weight();
    return true;
  }

  void rewind() override {
    TextRecords::rewind();
    attributes_.clear();
    rows_ = 0;
  }

  Index expected_lines() const override {
    const double fraction = fraction_used() - header_fraction_;
    if (rows_ == 0 || fraction <= 0) return 0;
    const double rows = rows_ * (1 - header_fraction_) / fraction;
    return 1 + static_cast<Index>(std::min<double>(std::round(rows), kMostRows));
  }

 private:
  // Moves to the next line that holds more than a comment; false at the end.
  bool next_line() {
    do {
      if (rest_.empty() && ended_) return false;
      whole_line_ = take_line();
      restart_line();
    } while (at_line_end());
    return true;
  }

  void restart_line() {
    words_ = whole_line_;
    unescaped_.clear();
    unescaped_.reserve(words_.size());  // so that no word moves the earlier ones
  }

  bool at(char c) {
    while (words_.starts_with(' ') || words_.starts_with('\t')) words_.remove_prefix(1);
    return words_.starts_with(c);
  }

  bool at_line_end() { return at('%') || words_.empty(); }

  // Passes `c` if it comes next.
  bool take(char c) {
    if (!at(c)) return false;
    words_.remove_prefix(1);
    return true;
  }

  // What is in quotes, or else all up to a comment or one of `ends`.
  Field word(std::string_view ends) {
    if (at('\'') || at('"')) return {.text = quoted_word(), .quoted = true};
    const auto is_end = [ends](char c) { return c == '%' || std::ranges::count(ends, c) > 0; };
    const std::string_view text(words_.begin(), std::ranges::find_if(words_, is_end));
    words_.remove_prefix(text.size());
    return {.text = trimmed(text)};
  }

  std::string_view quoted_word() {
    constexpr const char* kRemedy =
        "Close the quote at the value's end, and write \\ before one inside it.";
    const std::size_t start = unescaped_.size();
    std::size_t at = 1;
    for (; at < words_.size() && words_[at] != words_[0]; ++at) {
      char c = words_[at];
      if (c == '\\' && at + 1 < words_.size()) {
        c = words_[++at];
        c = c == 'n' ? '\n' : c == 'r' ? '\r' : c == 't' ? '\t' : c;
      }
      unescaped_ += c;
    }
    if (at == words_.size()) throw refusal("a quote is never closed", kRemedy);
    words_.remove_prefix(at + 1);
    if (!words_.empty() && std::string_view(" \t,{}%").find(words_[0]) == std::string_view::npos) {
      throw refusal("text follows a closing quote", kRemedy);
    }
    return std::string_view(unescaped_).substr(start);
  }

  void read_header() {
    const std::string remedy =
        "Write @relation, an @attribute for each column, @data, and the rows.";
    Index first_line = 0;
    for (;;) {
      if (!next_line()) throw refusal("the file ends before @data", remedy);
      const std::string_view written = word(kEndsKeyword).text;
      const std::string keyword = lower_case(written);
      if (keyword == "@data") break;
      if (keyword == "@attribute") {
        if (attributes_.empty()) first_line = line_;
        attributes_.push_back(read_attribute());
      } else if (keyword != "@relation") {
        throw refusal(in_quotes(written) + " is not a declaration of ARFF", remedy);
      }
    }
    if (attributes_.empty()) throw refusal("no @attribute comes before @data", remedy);
    if (!at_line_end()) {
      throw refusal("text follows @data", "Start the rows on the next line.");
    }
    line_ = first_line;
    header_fraction_ = fraction_used();
    form_.declares_text.clear();
    for (const Attribute& attribute : attributes_) {
      fields_.push_back({.text = attribute.name});
      form_.declares_text.push_back(attribute.type != Attribute::Type::numeric);
    }
  }

  // Like Weka, it passes over what follows the type: a date's format, a range or a weight.
  Attribute read_attribute() {
    if (std::ssize(attributes_) == kMostColumns) {
      throw refusal("the file has more than " + counted(kMostColumns, "attribute"),
                    "Give only the attributes that you need.");
    }
    Attribute attribute{.name = std::string(word(" \t{").text)};
    if (take('{')) {
      read_nominal_values(attribute);
      return attribute;
    }
    const std::string_view written = word(" \t{[").text;
    const std::string type = lower_case(written);
    if (type == "numeric" || type == "real" || type == "integer") {
      attribute.type = Attribute::Type::numeric;
    } else if (type == "relational") {
      throw refusal(fmt::format("attribute {} is relational, a table within each row",
                                in_quotes(attribute.name)),
                    "Flatten it in Weka, with the filter MultiInstanceToPropositional.");
    } else if (type != "string" && type != "date") {
      throw refusal(
          fmt::format("attribute {} has the unknown type {}", in_quotes(attribute.name),
                      in_quotes(written)),
          "Write numeric, string, date or {a, b, c}, and put a name with spaces in quotes.");
    }
    return attribute;
  }

  void read_nominal_values(Attribute& attribute) {
    std::vector<std::string>& values = attribute.values;
    const bool quoted = at('\'') || at('"');
    while (!take('}')) {
      if (at_line_end()) {
        throw refusal(fmt::format("the values of {} are never closed", in_quotes(attribute.name)),
                      "End them with } on the same line.");
      }
      if (!take(',')) values.emplace_back(word(",}").text);
    }
    // `{a b c}` is three values to Weka, and a row may hold any of them.
    if (!quoted && values.size() == 1 && values[0].find(' ') != std::string::npos) {
      const std::vector<std::string> words = split(values[0], ' ');
      values.insert(values.begin(), words.begin(), words.end());
    }
    attribute.type = Attribute::Type::nominal;
    if (!values.empty()) attribute.first_value = values[0];
    std::ranges::sort(values);
  }

  Field value_of(const Attribute& attribute, const Field& word) const {
    if (word.text.empty() || (word.text == "?" && !word.quoted)) return {};
    if (attribute.type == Attribute::Type::numeric) {
      const std::optional<double> number = to_number(word.text);
      if (number && std::isfinite(*number)) return {.number = *number};
    }
    if (attribute.type == Attribute::Type::nominal &&
        !std::binary_search(attribute.values.begin(), attribute.values.end(), word.text)) {
      if (word.text == "?") return {};
      throw refusal(fmt::format("{} is not among the values declared for {}", in_quotes(word.text),
                                in_quotes(attribute.name)),
                    "Correct the value, or add it to its @attribute line.");
    }
    return word;
  }

  // Counts them all, and keeps no more than a row may have.
  Index read_values(std::string_view ends, bool& has_commas) {
    Index count = 0;
    for (; !at_line_end() && !at('{'); ++count) {
      const Field value = word(ends);
      if (fields_.size() < attributes_.size()) fields_.push_back(value);
      has_commas = take(',') || has_commas;
    }
    return count;
  }

  void read_dense_row() {
    const Index expected = std::ssize(attributes_);
    bool has_commas = false;
    Index count = read_values(",{", has_commas);
    if (count != expected && !has_commas) {
      restart_line();
      fields_.clear();
      count = read_values(" \t,{", has_commas);
    }
    if (count != expected) {
      throw refusal(
          fmt::format("the row has {}, and the header {}", counted(count, "value"),
                      counted(expected, "attribute")),
          "Give each attribute one value, with ? for a missing one. The file may be cut short.");
    }
    for (std::size_t i = 0; i < fields_.size(); ++i)
      fields_[i] = value_of(attributes_[i], fields_[i]);
  }

  void read_sparse_row() {
    // A cell counts as the two bytes of its `0,` in a dense row.
    if (expands_hugely(2 * rows_ * std::ssize(attributes_), bytes_used())) {
      throw refusal(
          fmt::format("the sparse rows expand to more than {} times their size", kMostExpansion),
          "Keep fewer attributes, or save the rows in full with Weka's filter SparseToNonSparse.");
    }
    for (const Attribute& attribute : attributes_) {
      const bool numeric = attribute.type == Attribute::Type::numeric;
      fields_.push_back(numeric ? Field{.number = 0} : Field{.text = attribute.first_value});
    }

    const std::string remedy =
        fmt::format("Write {{INDEX VALUE, ...}}, with each index from 0 to {} at most once.",
                    fields_.size() - 1);
    given_.assign(fields_.size(), false);
    while (!take('}')) {
      if (at_line_end()) throw refusal("the sparse row is never closed", remedy);
      const std::string_view text = word(" \t,}").text;
      const Index index = to_index(text).value_or(-1);
      if (index < 0 || index >= std::ssize(fields_)) {
        throw refusal(in_quotes(text) + " is not the index of an attribute", remedy);
      }
      if (given_[index]) throw refusal(fmt::format("index {} comes twice", index), remedy);
      given_[index] = true;
      const Field value = word(",}");
      if (value.text.empty() && !value.quoted) {
        throw refusal(fmt::format("index {} has no value", index), remedy);
      }
      fields_[index] = value_of(attributes_[index], value);
      take(',');
    }
    take(',');
  }

  void read_weight() {
    if (at_line_end()) return;
    const auto weight = take('{') ? to_number(word("}").text) : std::nullopt;
    if (!weight || !take('}') || !at_line_end()) {
      throw refusal("something other than a weight follows the row's values",
                    "Put a value with braces in quotes, and write a weight as {2}.");
    }
    if (*weight != 1 && form_.notes.empty()) {
      form_.notes.push_back(source_ + ": its rows' weights are ignored, so each row counts once.");
    }
  }

  std::string_view whole_line_;
  std::string_view words_;  // what is left of it
  std::string unescaped_;
  std::vector<Attribute> attributes_;
  std::vector<bool> given_;  // in this sparse row
  double header_fraction_ = 0;
  Index rows_ = 0;
};

}  // namespace

std::unique_ptr<Records> read_arff(std::shared_ptr<Bytes> text, const std::string& source) {
  auto arff = std::make_unique<Arff>(std::move(text), source);
  return arff->starts_with_declarations() ? std::move(arff) : nullptr;
}

}  // namespace latentsweep::host
