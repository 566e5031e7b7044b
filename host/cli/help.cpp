#include "host/cli/commands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr std::size_t kLineLength = 100;

std::string entry(const std::string& term, const std::string& text) {
  return wrapped(fmt::format("  {:<23} ", term), text);
}

std::string option_entry(const Option& option) {
  std::string text = option.help;
  if (text.ends_with('.')) text.pop_back();
  if (!option.fallback.empty()) {
    text += fmt::format(" (default {})", option.fallback_text());
  }
  const std::string term = flag_name(option.key) + ' ' + value_form(option);
  constexpr std::size_t kLongestTerm = 23;
  return term.size() <= kLongestTerm ? entry(term, text) : "  " + term + '\n' + entry("", text);
}

std::string with_words(const std::string& first, const std::string& rest) {
  return rest.empty() ? first : first + ' ' + rest;
}

std::string example_line(const CommandSpec& command, const std::string& example) {
  return fmt::format("  latentsweep {}\n", with_words(command.name, example));
}

}  // namespace

std::string program_help(const std::vector<CommandSpec>& commands) {
  std::string entries;
  std::string examples;
  for (const CommandSpec& command : commands) {
    for (const CommandForm& form : command.forms) {
      entries += entry(with_words(command.name, form.operands), form.summary);
    }
    const bool sweeps =
        find_option(command.options(), option_of(&RunSettings::shard).key) != nullptr;
    if (sweeps && !command.examples.empty()) examples += example_line(command, command.examples[0]);
  }
  return fmt::format(
      "Usage: latentsweep COMMAND [options]\n\nCommands:\n{}{}\nExamples:\n{}\n"
      "latentsweep COMMAND --help gives a command's options, and more examples.\n"
      "Exit status: 0 done; 1 could not run; 2 bad input or usage; 3 finished with failed "
      "trials;\n128 plus its number where a signal stopped it.\n",
      entries, entry("--version", "Print the version"), examples);
}

std::string command_help(const CommandSpec& command) {
  std::string text;
  for (const CommandForm& form : command.forms) {
    const bool with_options = !command.groups.empty() && !form.operands.starts_with("--");
    text += fmt::format("{:<6} latentsweep {}{}\n", text.empty() ? "Usage:" : "",
                        with_words(command.name, form.operands), with_options ? " [options]" : "");
  }
  text += '\n' + wrapped("", command.description);
  for (const OptionGroup& group : command.groups) {
    text += fmt::format("\n{}:\n", group.heading);
    for (const Option& option : group.options) text += option_entry(option);
  }
  if (std::ranges::any_of(command.options(), [](const Option& option) {
        return option.list && option.type != OptionType::text;
      })) {
    text +=
        "\nA LIST is a,b,c. Numbers may be a range with both ends, FIRST:LAST:STEP, as in "
        "0:0.6:0.1.\n";
  }
  text += "\nExamples:\n";
  for (const std::string& example : command.examples) text += example_line(command, example);
  return text;
}

std::string wrapped(const std::string& lead, const std::string& text) {
  std::string lines;
  std::string line = lead;
  for (const std::string& word : split(text, ' ')) {
    if (line.size() > lead.size() && line.size() + 1 + word.size() > kLineLength) {
      lines += line + '\n';
      line.assign(lead.size(), ' ');
    }
    line += line.size() > lead.size() ? ' ' + word : word;
  }
  return lines + line + '\n';
}

}  // namespace latentsweep::host
