#include "host/input/formats/arff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

#include "host/input/formats/arff_words.hpp"
#include "host/input/formats/limits.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr std::string_view kEndsName = " \t{";

struct Attribute {
  enum class Type { numeric, nominal, text };
  std::string name;
  Type type = Type::text;
  std::vector<std::string> values = {};  // of a nominal one, sorted
  std::string first_value = {};          // as declared
};

class Arff final : public Records {
 public:
  Arff(std::unique_ptr<Bytes> text, std::string source)
      : text_(std::move(text)), source_(std::move(source)), words_(*text_, source_) {
    form_.header = Form::Header::present;
    const std::string encoding = text_->description();
    form_.description = encoding.empty() ? "ARFF" : "ARFF, " + encoding;
  }

  bool next() override {
    fields_.clear();
    if (attributes_.empty()) {
      read_header();
      return true;
    }
    if (!words_.next_line()) return false;
    line_ = words_.line();
    if (++rows_ > kMostRows) {
      throw words_.refusal("the file has more than " + counted(kMostRows, "row"),
                           "Give a sample of its rows.");
    }
    if (words_.take('{')) {
      read_sparse_row();
    } else {
      read_dense_row();
    }
    read_weight();
    return true;
  }

  void rewind() override {
    words_.rewind();
    fields_.clear();
    attributes_.clear();
    line_ = rows_ = 0;
  }

  Index expected_lines() const override {
    const double fraction = words_.fraction_read() - header_fraction_;
    if (rows_ == 0 || fraction <= 0) return 0;
    const double rows = rows_ * (1 - header_fraction_) / fraction;
    return 1 + static_cast<Index>(std::min<double>(std::round(rows), kMostRows));
  }

 private:
  void read_header() {
    const std::string remedy =
        "Write @relation, an @attribute for each column, @data, and the rows.";
    for (;;) {
      if (!words_.next_line()) throw words_.refusal("the file ends before @data", remedy);
      const std::string_view written = words_.word(" \t'\"").text;
      const std::string keyword = lower_case(written);
      if (keyword == "@data") break;
      if (keyword == "@attribute") {
        if (attributes_.empty()) line_ = words_.line();
        attributes_.push_back(read_attribute());
      } else if (keyword != "@relation") {
        throw words_.refusal(in_quotes(written) + " is not a declaration of ARFF", remedy);
      }
    }
    if (attributes_.empty()) throw words_.refusal("no @attribute comes before @data", remedy);
    if (!words_.at_line_end()) {
      throw words_.refusal("text follows @data", "Start the rows on the next line.");
    }
    header_fraction_ = words_.fraction_read();
    form_.declares_text.clear();
    for (const Attribute& attribute : attributes_) {
      fields_.push_back({.text = attribute.name});
      form_.declares_text.push_back(attribute.type != Attribute::Type::numeric);
    }
  }

  // Like Weka, it passes over what follows the type: a date's format, a range or a weight.
  Attribute read_attribute() {
    if (std::ssize(attributes_) == kMostColumns) {
      throw words_.refusal("the file has more than " + counted(kMostColumns, "attribute"),
                           "Give only the attributes that you need.");
    }
    Attribute attribute{.name = std::string(words_.word(kEndsName).text)};
    if (words_.take('{')) {
      read_nominal_values(attribute);
      return attribute;
    }
    const std::string_view written = words_.word(" \t{[").text;
    const std::string type = lower_case(written);
    if (type == "numeric" || type == "real" || type == "integer") {
      attribute.type = Attribute::Type::numeric;
    } else if (type == "relational") {
      throw words_.refusal(fmt::format("attribute {} is relational, a table within each row",
                                       in_quotes(attribute.name)),
                           "Flatten it in Weka, with the filter MultiInstanceToPropositional.");
    } else if (type != "string" && type != "date") {
      throw words_.refusal(
          fmt::format("attribute {} has the unknown type {}", in_quotes(attribute.name),
                      in_quotes(written)),
          "Write numeric, string, date or {a, b, c}, and put a name with spaces in quotes.");
    }
    return attribute;
  }

  void read_nominal_values(Attribute& attribute) {
    std::vector<std::string>& values = attribute.values;
    const bool quoted = words_.at('\'') || words_.at('"');
    while (!words_.take('}')) {
      if (words_.at_line_end()) {
        throw words_.refusal(
            fmt::format("the values of {} are never closed", in_quotes(attribute.name)),
            "End them with } on the same line.");
      }
      if (!words_.take(',')) values.emplace_back(words_.word(",}").text);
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
      throw words_.refusal(fmt::format("{} is not among the values declared for {}",
                                       in_quotes(word.text), in_quotes(attribute.name)),
                           "Correct the value, or add it to its @attribute line.");
    }
    return word;
  }

  // Counts them all, and keeps no more than a row may have.
  Index read_values(std::string_view ends, bool& has_commas) {
    Index count = 0;
    for (; !words_.at_line_end() && !words_.at('{'); ++count) {
      const Field word = words_.word(ends);
      if (fields_.size() < attributes_.size()) fields_.push_back(word);
      has_commas = words_.take(',') || has_commas;
    }
    return count;
  }

  void read_dense_row() {
    const Index expected = std::ssize(attributes_);
    bool has_commas = false;
    Index count = read_values(",{", has_commas);
    if (count != expected && !has_commas) {
      words_.restart_line();
      fields_.clear();
      count = read_values(" \t,{", has_commas);
    }
    if (count != expected) {
      throw words_.refusal(
          fmt::format("the row has {}, and the header {}", counted(count, "value"),
                      counted(expected, "attribute")),
          "Give each attribute one value, with ? for a missing one. The file may be cut short.");
    }
    for (std::size_t i = 0; i < fields_.size(); ++i)
      fields_[i] = value_of(attributes_[i], fields_[i]);
  }

  void read_sparse_row() {
    // A cell counts as the two bytes of its `0,` in a dense row.
    if (2 * rows_ * std::ssize(attributes_) >
        std::max(kFreelyExpandedBytes, kMostExpansion * words_.bytes_read())) {
      throw words_.refusal(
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
    while (!words_.take('}')) {
      if (words_.at_line_end()) throw words_.refusal("the sparse row is never closed", remedy);
      const std::string_view text = words_.word(" \t,}").text;
      std::size_t index = 0;
      const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), index);
      if (error != std::errc() || stop != text.data() + text.size() || index >= fields_.size()) {
        throw words_.refusal(in_quotes(text) + " is not the index of an attribute", remedy);
      }
      if (given_[index]) throw words_.refusal(fmt::format("index {} comes twice", index), remedy);
      given_[index] = true;
      const Field word = words_.word(",}");
      if (word.text.empty() && !word.quoted) {
        throw words_.refusal(fmt::format("index {} has no value", index), remedy);
      }
      fields_[index] = value_of(attributes_[index], word);
      words_.take(',');
    }
    words_.take(',');
  }

  void read_weight() {
    if (words_.at_line_end()) return;
    const auto weight = words_.take('{') ? to_number(words_.word("}").text) : std::nullopt;
    if (!weight || !words_.take('}') || !words_.at_line_end()) {
      throw words_.refusal("something other than a weight follows the row's values",
                           "Put a value with braces in quotes, and write a weight as {2}.");
    }
    if (*weight != 1 && form_.notes.empty()) {
      form_.notes.push_back(source_ + ": its rows' weights are ignored, so each row counts once.");
    }
  }

  std::unique_ptr<Bytes> text_;
  std::string source_;
  ArffWords words_;
  std::vector<Attribute> attributes_;
  std::vector<bool> given_;  // in this sparse row
  double header_fraction_ = 0;
  Index rows_ = 0;
};

}  // namespace

bool is_arff(Bytes& text, const std::string& source) {
  // It takes two lines, since a table's first name may be `@relation` too.
  ArffWords words(text, source);
  const auto next_keyword = [&words] {
    return words.next_line() && words.at('@') ? lower_case(words.word(" \t'\"").text) : "";
  };
  const std::string first = next_keyword();
  const bool declares = (first == "@relation" || first == "@attribute") && !next_keyword().empty();
  text.rewind();
  return declares;
}

std::unique_ptr<Records> read_arff(std::unique_ptr<Bytes> text, const std::string& source) {
  return std::make_unique<Arff>(std::move(text), source);
}

}  // namespace latentsweep::host
