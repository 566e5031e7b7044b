// Between options' values and the members of structs. A member is a bool, an Index, a double, a
// string, an enumeration in the order of its choices, or an optional or a vector of one of those.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "host/options/option.hpp"

namespace latentsweep::host {

template <class Member>
struct ItemIn {
  using Type = Member;
};
template <class T>
struct ItemIn<std::optional<T>> : ItemIn<T> {};
template <class T>
struct ItemIn<std::vector<T>> : ItemIn<T> {};
template <class Member>
using Item = typename ItemIn<Member>::Type;

template <class T>
T typed(const Option& option, const OptionValue& value) {
  if constexpr (std::is_enum_v<T>) {
    const auto first = option.choices.begin() + (option.automatic ? 1 : 0);
    return static_cast<T>(std::find(first, option.choices.end(), std::get<std::string>(value)) -
                          first);
  } else {
    return std::get<T>(value);
  }
}

template <class T>
Values untyped(const Option& option, const T& member) {
  if constexpr (std::is_enum_v<T>) {
    return {option.choices.at(static_cast<std::size_t>(member) + (option.automatic ? 1 : 0))};
  } else if constexpr (std::is_same_v<T, Item<T>>) {
    return {member};
  } else if constexpr (std::is_same_v<T, std::optional<Item<T>>>) {
    return member ? untyped(option, *member) : Values();
  } else {
    Values values;
    for (const auto& item : member) values.push_back(untyped(option, item)[0]);
    return values;
  }
}

template <class Member>
void assign_member(const Option& option, const Values& values, void* place) {
  Member& member = *static_cast<Member*>(place);
  if constexpr (std::is_same_v<Member, std::vector<Item<Member>>>) {
    member.clear();
    for (const OptionValue& value : values) member.push_back(typed<Item<Member>>(option, value));
  } else {
    member = typed<Item<Member>>(option, values.at(0));
  }
}

template <class Settings>
const Settings& default_settings() {
  static const Settings settings{};
  return settings;
}

template <class Settings, class Member>
std::size_t offset_of(Member Settings::*member) {
  const auto& settings = default_settings<Settings>();
  return reinterpret_cast<const char*>(&(settings.*member)) -
         reinterpret_cast<const char*>(&settings);
}

// The least value of a number and perhaps its most, or the choices of a text.
struct Allowed {
  Allowed() = default;
  Allowed(std::initializer_list<double> ends)
      : minimum(*ends.begin()), maximum(ends.size() > 1 ? ends.begin()[1] : HUGE_VAL) {}
  Allowed(std::initializer_list<std::string_view> names) : choices(names.begin(), names.end()) {}
  template <std::ranges::range Names>
  Allowed(const Names& names) : choices(names.begin(), names.end()) {}

  double minimum = -HUGE_VAL;
  double maximum = HUGE_VAL;
  std::vector<std::string> choices;
};

// Declares an option, whose type and default are the member's.
template <class Settings, class Member>
Option declare(const char* key, Member Settings::*member, std::string help,
               const Allowed& allowed = {}) {
  using T = Item<Member>;
  Option option{key, std::move(help), allowed.choices};
  option.minimum = allowed.minimum;
  option.maximum = allowed.maximum;
  if (std::is_same_v<T, bool>) option.type = OptionType::flag;
  if (std::is_same_v<T, Index>) option.shown_as("N").type = OptionType::integer;
  if (std::is_same_v<T, double>) option.shown_as("X").type = OptionType::real;
  if (std::is_same_v<Member, std::vector<T>>) option.shown_as("LIST").list = true;
  option.fallback = untyped(option, default_settings<Settings>().*member);
  if (option.fallback == Values{false} || option.fallback == Values{""}) option.no_default();
  option.offset = offset_of(member);
  option.assign = assign_member<Member>;
  return option;
}

template <class Settings, class Member>
const Option& option_of(Member Settings::*member) {
  return *std::ranges::find(options_of<Settings>(), offset_of(member), &Option::offset);
}

template <class Settings, class Member>
std::string choice_of(Member Settings::*member, Item<Member> value) {
  return option_text(untyped(option_of(member), value)[0]);
}

// Checked values by key, as a spec or a store has them. An option that was not given and has no
// default is absent.
class OptionMap : public std::map<std::string, Values> {
 public:
  using map::map;

  // An axis gives its first value, and an absent option the member's default.
  template <class Settings>
  Settings as() const {
    Settings settings{};
    for (const Option& option : options_of<Settings>()) {
      if (has(option))
        option.assign(option, at(option.key), reinterpret_cast<char*>(&settings) + option.offset);
    }
    return settings;
  }

  bool has(const Option& option) const {
    return contains(option.key) && !(option.automatic && at(option.key) == Values{"auto"});
  }

  template <class Settings, class Member>
  bool has(Member Settings::*member) const {
    return has(option_of(member));
  }

  template <class Settings, class Member>
  Member get(Member Settings::*member) const {
    return as<Settings>().*member;
  }

  // Every value of an axis.
  template <class Settings, class Member>
  std::vector<Member> list(Member Settings::*member) const {
    std::vector<Member> items = {default_settings<Settings>().*member};
    const Option& option = option_of(member);
    if (has(option)) assign_member<std::vector<Member>>(option, at(option.key), &items);
    return items;
  }

  // To one item or a vector of them. An empty vector leaves it absent.
  template <class Settings, class Member, class T>
  void set(Member Settings::*member, const T& value) {
    static_assert(std::is_same_v<Item<T>, Item<Member>>);
    const Option& option = option_of(member);
    if (((*this)[option.key] = untyped(option, value)).empty()) erase(option.key);
  }

  // Returns whether it was absent.
  template <class Settings, class Member>
  bool set_default(Member Settings::*member, const Item<Member>& value) {
    const bool absent = !has(member);
    if (absent) set(member, value);
    return absent;
  }

  void fall_back(const Option& option) {
    if (!option.fallback.empty()) emplace(option.key, option.fallback);
  }
};

}  // namespace latentsweep::host
