// Prints the Python package's _option_types.py, from the table of commands.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>
#include <set>

#include "host/cli/commands.hpp"

namespace latentsweep::host {
namespace {

constexpr const char* kHead =
    R"py("""The sweeps' options, for editors and `help`. None stands for an option's default."""

# Written from the program's tables by: cmake --build build/emulated --target options_page
# fmt: off
# ruff: noqa: E501

from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypedDict
)py";

// They are parameters of their own, which also take arrays and functions.
const std::set<std::string> kOwnParameters = {"data", "aux", "sources", "labels", "cluster"};

std::string python_type(const Option& option) {
  if (option.path) return "Any";
  std::string type = "str | float";  // a column, a size or a code may be a number
  if (option.type == OptionType::flag) type = "bool";
  if (option.type == OptionType::integer) type = "int";
  if (option.type == OptionType::real) type = "float";
  if (!option.choices.empty())
    type = fmt::format(R"(Literal["{}"])", fmt::join(option.choices, R"(", ")"));
  if (option.choices == std::vector<std::string>{"yes", "no"}) type += " | bool";
  // A list may also be typed as on the command line.
  const char* const text = type.starts_with("str") ? "" : " | str";
  return (option.list ? fmt::format("{0} | Iterable[{0}]{1}", type, text) : type) + " | None";
}

std::string meaning(const Option& option) {
  std::string text = option.help + (option.help.ends_with('.') ? "" : ".");
  if (!option.fallback.empty() && option.type != OptionType::flag)
    text += fmt::format(" The default is {}.", option.fallback_text());
  std::string escaped;
  for (const char c : text)
    escaped += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return escaped;
}

std::string option_types() {
  std::string text = kHead;
  for (CommandSpec& command : command_specs()) {
    if (find_kind(command.name) == nullptr) continue;
    command.name[0] = static_cast<char>(std::toupper(command.name[0]));
    text += fmt::format("\n\nclass {}Options(TypedDict, total=False):\n", command.name);
    for (const Option& option : command.options()) {
      if (kOwnParameters.contains(option.key)) continue;
      text += fmt::format("    {}: Annotated[{}, \"{}\"]\n", option.key, python_type(option),
                          meaning(option));
    }
  }
  return text;
}

}  // namespace
}  // namespace latentsweep::host

int main() {  // NOLINT(bugprone-exception-escape): that fails the test, as it should
  fmt::print("{}", latentsweep::host::option_types());
}
