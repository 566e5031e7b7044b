#include "host/options/option.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <string_view>

#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr Index kLongestList = 10'000;
constexpr double kLargestExactInteger = 0x1p53;

bool is_numeric(const Option& option) {
  return option.type == OptionType::integer || option.type == OptionType::real;
}

// Reads the items of one option at one place.
class ValueParser {
 public:
  ValueParser(const Option& option, const std::string& place) : option_(option), place_(place) {}

  OptionValue value(const OptionValue& given) const {
    const std::string item = option_text(given);
    if (item.empty()) throw InputError(place_ + ": a value is empty.", wanted());
    if (option_.type == OptionType::flag) return flag(item);
    if (option_.type == OptionType::text) return text(item);
    const double number = finite_number(given);
    if (number < option_.minimum) refuse(item, "is too small", wanted());
    if (number > option_.maximum) refuse(item, "is too large", wanted());
    if (option_.type == OptionType::integer) return integer(given, number);
    return number + 0.0;  // −0 is 0
  }

  // Scaled by a power of ten, the three numbers are whole. Whole numbers and powers of ten up to
  // 1e22 are exact in a double, so one division rounds each item as if it had been typed.
  Values range(const std::string& item) const {
    const std::string form = "A range is FIRST:LAST:STEP, as in 0:0.6:0.1.";
    const std::vector<std::string> parts = split(item, ':');
    if (parts.size() != 3) refuse(item, "is not a range", form);
    const std::array numbers = {finite_number(parts[0]), finite_number(parts[1]),
                                finite_number(parts[2])};
    double scale = 1;
    const auto whole = [&scale](double number) {
      const double scaled = std::round(number * scale);
      return std::abs(scaled) < kLargestExactInteger && scaled / scale == number;
    };
    while (!std::all_of(numbers.begin(), numbers.end(), whole)) {
      scale *= 10;
      if (scale > 1e22) refuse(item, "has too many digits for a range", "List the values.");
    }
    const Index first = std::llround(numbers[0] * scale);
    const Index last = std::llround(numbers[1] * scale);
    const Index step = std::llround(numbers[2] * scale);
    if (step <= 0 || last < first) refuse(item, "does not run upward", form);
    if ((last - first) % step != 0) refuse(item, "steps past its last value", form);
    check_length((last - first) / step + 1);

    Values items;
    for (Index scaled = first; scaled <= last; scaled += step) items.emplace_back(scaled / scale);
    return items;
  }

  void check_length(Index length) const {
    if (length == 0) throw InputError(place_ + ": the list is empty.", wanted());
    if (length > 1 && !option_.list) {
      throw InputError(
          place_ + ": it takes one value, not a list.",
          is_numeric(option_) ? wanted() + " Commas only separate a list's items." : wanted());
    }
    if (length > kLongestList && is_numeric(option_)) {
      throw InputError(fmt::format("{}: {} are too many.", place_, counted(length, "value")),
                       fmt::format("A list holds at most {}.", counted(kLongestList, "value")));
    }
  }

  [[noreturn]] void refuse(const std::string& item, std::string_view fault,
                           const std::string& remedy) const {
    throw InputError(fmt::format("{}: {} {}.", place_, in_quotes(item), fault), remedy);
  }

 private:
  std::string wanted() const {
    if (option_.type == OptionType::flag) return "Give true or false.";
    if (!option_.choices.empty()) return fmt::format("Choose from {}.", listed(option_.choices));
    if (option_.type == OptionType::text) return option_.help + '.';

    std::string limits;
    const bool above = std::isfinite(option_.minimum);
    const bool below = std::isfinite(option_.maximum);
    if (above && below) {
      limits = fmt::format(" from {} to {}", option_.minimum, option_.maximum);
    } else if (above) {
      limits = fmt::format(" of at least {}", option_.minimum);
    } else if (below) {
      limits = fmt::format(" of at most {}", option_.maximum);
    }
    return fmt::format("Give a {}number{}{}.", option_.type == OptionType::integer ? "whole " : "",
                       limits, option_.list ? ", or a list of them" : "");
  }

  bool flag(const std::string& item) const {
    if (item != "true" && item != "false") refuse(item, "is neither true nor false", wanted());
    return item == "true";
  }

  std::string text(const std::string& item) const {
    const std::vector<std::string>& choices = option_.choices;
    // TOML and Python have their own words for these.
    if (choices == std::vector<std::string>{"yes", "no"} && (item == "true" || item == "false")) {
      return item == "true" ? "yes" : "no";
    }
    if (!choices.empty() && std::count(choices.begin(), choices.end(), item) == 0) {
      refuse(item, "is not one of " + listed(choices), suggestion(item, choices, "Choose one."));
    }
    if (option_.check) option_.check(item, place_);
    return item;
  }

  double finite_number(const OptionValue& given) const {
    if (const auto* whole = std::get_if<Index>(&given)) return static_cast<double>(*whole);
    const std::string item = option_text(given);
    const auto* const real = std::get_if<double>(&given);
    const std::optional<double> number = real != nullptr ? *real : to_number(item);
    const bool has_comma = item.find(',') != std::string::npos;
    if (!number) refuse(item, "is not a number", has_comma ? kHowToWriteNumbers : wanted());
    if (!std::isfinite(*number)) refuse(item, "is not a finite number", wanted());
    return *number;
  }

  // Plain digits are read exactly, as a seed needs; 1e4 and 10000.0 are whole numbers too.
  Index integer(const OptionValue& given, double number) const {
    if (const auto* whole = std::get_if<Index>(&given)) return *whole;
    const std::string item = option_text(given);
    std::int64_t exact = 0;
    const char* const end = item.data() + item.size();
    const auto [stop, error] = std::from_chars(item.data(), end, exact);
    if (error == std::errc() && stop == end) return exact;
    if (number != std::floor(number)) refuse(item, "is not a whole number", wanted());
    if (std::abs(number) >= kLargestExactInteger) refuse(item, "has too many digits", wanted());
    return static_cast<std::int64_t>(number);
  }

  const Option& option_;
  const std::string& place_;
};

}  // namespace

Values checked_items(const Option& option, const Values& items, const std::string& place) {
  const ValueParser parser(option, place);
  Values values;
  std::set<OptionValue> seen;
  for (const OptionValue& item : items) {
    const auto* const text = std::get_if<std::string>(&item);
    const bool is_range =
        is_numeric(option) && text != nullptr && text->find(':') != std::string::npos;
    for (const OptionValue& single : is_range ? parser.range(*text) : Values{item}) {
      values.push_back(parser.value(single));
      parser.check_length(std::ssize(values));
      if (!seen.insert(values.back()).second) {
        parser.refuse(option_text(single), "is in the list twice", "Give each value once.");
      }
    }
  }
  parser.check_length(std::ssize(values));
  return values;
}

bool is_standard_input(const Option& option, const OptionValue& value) {
  return option.path && option.scope == Scope::input && std::get<std::string>(value) == "-";
}

void check_commas(const Option& option, const std::string& typed, const std::string& place) {
  if (!is_numeric(option)) return;
  const auto is_digits = [](const std::string& text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  };
  const bool is_real = option.type == OptionType::real;
  bool leading_zero = false;
  bool all_pairs = is_real && typed.find(", ") != std::string::npos;
  bool any_pair = false;
  for (const std::string& word : split(typed, ' ')) {
    std::vector<std::string> parts = split(word, ',');
    std::erase(parts, "");
    all_pairs = all_pairs && parts.size() <= 2 && std::ranges::all_of(parts, is_digits);
    for (std::size_t i = 1; i < parts.size(); ++i) {
      any_pair = true;
      const bool may_be_part = is_real ? parts[i].size() > 1 : parts[i].size() == 3;
      leading_zero = leading_zero || (may_be_part && is_digits(parts[i]) && parts[i][0] == '0');
    }
  }
  if (!leading_zero && !(all_pairs && any_pair)) return;
  throw InputError(
      fmt::format("{}: {} seems to have a comma within a number.", place, in_quotes(typed)),
      std::string(kHowToWriteNumbers) + " Space a list's items alike.");
}

Values parse_text(const Option& option, const std::string& text, const std::string& place) {
  check_commas(option, text, place);
  // A single text or a path may hold commas.
  const bool has_items = (option.list && !option.path) || is_numeric(option);
  const std::vector<std::string> items = has_items ? split(text, ',') : std::vector{text};
  return checked_items(option, {items.begin(), items.end()}, place);
}

Values checked_value(const Option& option, const OptionValue& value, const std::string& place) {
  const auto* const text = std::get_if<std::string>(&value);
  return text != nullptr ? parse_text(option, *text, place) : checked_items(option, {value}, place);
}

}  // namespace latentsweep::host
