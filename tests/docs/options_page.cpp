// Prints docs/options.md, from the table of commands.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "host/cli/commands.hpp"

namespace latentsweep::host {
namespace {

constexpr const char* kIntroduction =
    R"(<!-- Written from the program's tables by: cmake --build build/emulated --target options_page -->
# Commands and options

`latentsweep COMMAND --help` prints the same, with examples. The flag `--train-rows` is the key `train_rows` in a
[spec](usage.md#spec-files), in Python and in C++. [Running sweeps](usage.md#lists-and-grids) says how to write a LIST.

| Command | Does |
|---|---|
)";

std::string cell(const std::string& text) {
  std::string escaped;
  for (const char c : text) escaped += c == '|' ? "\\|" : std::string(1, c);
  return escaped;
}

std::string row(const Option& option) {
  // Its choices are those of the processor at hand.
  const std::string value = option.key == "instruction_set" ? "NAME" : value_form(option);
  const bool has_default = !option.fallback.empty() && option.type != OptionType::flag;
  return fmt::format("| `{}{}{}` | {} | {}{} |\n", flag_name(option.key), value.empty() ? "" : " ",
                     cell(value), has_default ? '`' + option.fallback_text() + '`' : "",
                     cell(option.help), option.help.ends_with('.') ? "" : ".");
}

std::string link_to(const std::string& heading) {
  std::string anchor;
  for (const unsigned char c : heading) {
    anchor += c == ' ' ? '-' : static_cast<char>(std::tolower(c));
  }
  return fmt::format("[{}](#{})", heading, anchor);
}

// Gives each option's row once, and refers to it from the later sections that have the same.
class Sections {
 public:
  // `shared` ones are those that others may refer to.
  std::string section(const std::string& heading, const std::string& text,
                      const OptionTable& options, bool shared = false) {
    std::string rows;
    std::map<std::string, std::vector<std::string>> elsewhere;
    for (const Option& option : options) {
      if (const auto home = homes_.find(row(option)); home != homes_.end()) {
        elsewhere[home->second].push_back('`' + flag_name(option.key) + '`');
        continue;
      }
      rows += row(option);
      if (shared) homes_[row(option)] = heading;
    }
    std::string page = fmt::format("\n## {}\n\n{}", heading, wrapped("", text));
    if (!rows.empty()) page += "\n| Option | Default | Meaning |\n|---|---|---|\n" + rows;
    if (!elsewhere.empty()) page += '\n';
    for (const auto& [home, flags] : elsewhere) {
      const bool all = std::ssize(flags) == std::ranges::count(homes_, home, &Home::second);
      page += fmt::format("- From {}: {}.\n", link_to(home),
                          all ? "every option" : fmt::format("{}", fmt::join(flags, ", ")));
    }
    return page;
  }

 private:
  using Home = std::pair<const std::string, std::string>;
  std::map<std::string, std::string> homes_;  // a heading for each row
};

// Those that every study has, in the same words.
OptionTable reading_options() {
  const std::vector<StudyKind>& kinds = study_kinds();
  OptionTable common = study_options(kinds.at(0));
  std::erase_if(common, [&](const Option& option) {
    return option.scope != Scope::input || option.key == "data" ||
           std::ranges::any_of(kinds, [&](const StudyKind& kind) {
             return std::ranges::count(study_options(kind), row(option), row) == 0;
           });
  });
  return common;
}

std::string options_page() {
  const std::vector<CommandSpec> commands = command_specs();
  std::string page = kIntroduction;
  for (const CommandSpec& command : commands) {
    for (const CommandForm& form : command.forms) {
      page += fmt::format("| [`{0}{1}{2}`](#{0}) | {3}. |\n", command.name,
                          form.operands.empty() ? "" : " ", form.operands, form.summary);
    }
  }
  Sections sections;
  page += sections.section("Any sweep", "In a spec these go at the top.", sweep_options(), true);
  page += sections.section("Reading a file", "[Input](input.md) has the rules that these adjust.",
                           reading_options(), true);
  for (const CommandSpec& command : commands) {
    page += sections.section(command.name, command.description, command.options());
  }
  return page;
}

}  // namespace
}  // namespace latentsweep::host

int main() {  // NOLINT(bugprone-exception-escape): that fails the test, as it should
  fmt::print("{}", latentsweep::host::options_page());
}
