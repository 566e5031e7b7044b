// Scripts that complete a command line, written from the table of commands.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/cli/commands.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

// How each shell offers a value.
struct ShellActions {
  std::string bash = ":";
  std::string zsh = " ";
  std::string fish = "-f";
};

std::string backslashed(const std::string& text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

std::string fish_word(const std::string& text) {
  return '\'' + backslashed(text, "'\\") + '\'';
}

// `words` has spaces between.
ShellActions offer_word(const std::string& words) {
  return {"_latentsweep_offer word " + shell_word(words), '(' + words + ')',
          "-f -a " + fish_word(words)};
}

ShellActions offer_for(const Option& value) {
  if (!value.choices.empty()) {
    const std::string words = fmt::format("{}", fmt::join(value.choices, " "));
    if (!value.list) return offer_word(words);
    return {"_latentsweep_offer list " + shell_word(words), "_values -s , value " + words,
            "-f -a " + fish_word("(__fish_append , " + words + ')')};
  }
  if (value.placeholder == "DEVICE") return offer_word("auto cpu cuda");
  if (value.placeholder == "FILE") return {"_latentsweep_offer paths file", "_files", "-F"};
  if (value.placeholder != "DIR") return {};
  return {"_latentsweep_offer paths directory", "_files -/",
          "-f -a '(__fish_complete_directories)'"};
}

bool takes_value(const Option& option) {
  return option.type != OptionType::flag;
}

// The help up to its first aside, which fits a menu's line.
std::string menu_hint(const Option& option) {
  return option.help.substr(0, option.help.find_first_of(";("));
}

// bash splits words at = and :, so --flag=value arrives as three.
constexpr std::string_view kBash = R"sh(_latentsweep_offer() {{
  case $1 in
    paths)
      compopt -o filenames
      mapfile -t COMPREPLY < <(compgen -A "$2" -- "$word") ;;
    word) mapfile -t COMPREPLY < <(compgen -W "$2" -- "$word") ;;
    list) mapfile -t COMPREPLY < <(compgen -P "${{word%"${{word##*,}}"}}" -W "$2" -- "${{word##*,}}") ;;
  esac
}}

_latentsweep() {{
  local word=$2 flag=${{COMP_WORDS[COMP_CWORD - 1]}}
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    _latentsweep_offer word '{}--help --version'
    return
  fi
  [[ $flag != = ]] || flag=${{COMP_WORDS[COMP_CWORD - 2]}}
  case ${{COMP_WORDS[1]}} in
{}  esac
}}

complete -F _latentsweep latentsweep
)sh";

std::string bash_script(const std::vector<CommandSpec>& commands) {
  std::string names;
  std::string cases;
  for (const CommandSpec& command : commands) {
    names += command.name + ' ';
    cases += fmt::format("    {})\n      case $flag,$word in\n", command.name);
    std::string flags;
    for (const Option& option : command.options()) {
      flags += flag_name(option.key) + ' ';
      if (!takes_value(option)) continue;
      cases += fmt::format("        {},*) {} ;;\n", flag_name(option.key), offer_for(option).bash);
    }
    cases += fmt::format("        *,-*) {} ;;\n        *) {} ;;\n      esac ;;\n",
                         offer_word(flags + "--help").bash, offer_for(command.operand).bash);
  }
  return fmt::format(kBash, names, cases);
}

// The last lines let it be sourced, or lie in $fpath as _latentsweep.
constexpr std::string_view kZsh = R"sh(#compdef latentsweep
_latentsweep() {{
  if ((CURRENT == 2)); then
    local -a names=({}
      '--help:List the commands' '--version:Print the version')
    _describe command names
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}

if [[ $funcstack[1] == _latentsweep ]]; then
  _latentsweep "$@"
else
  compdef _latentsweep latentsweep
fi
)sh";

std::string zsh_script(const std::vector<CommandSpec>& commands) {
  std::string names;
  std::string cases;
  for (const CommandSpec& command : commands) {
    names += "\n      " + shell_word(command.name + ':' + command.forms[0].summary);
    cases += fmt::format("    {}) _arguments --help", command.name);
    for (const Option& option : command.options()) {
      const bool valued = takes_value(option);
      cases += " \\\n      " +
               shell_word(fmt::format("{}{}[{}]{}", flag_name(option.key), valued ? "=" : "",
                                      backslashed(menu_hint(option), "[]:\\"),
                                      valued ? ":value:" + offer_for(option).zsh : ""));
    }
    cases += fmt::format(" \\\n      {} ;;\n",
                         shell_word("*:operand:" + offer_for(command.operand).zsh));
  }
  return fmt::format(kZsh, names, cases);
}

// A command's name counts only in the first place, since a folder may be called noise too.
constexpr std::string_view kFish = R"sh(function __latentsweep_in
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end

complete -c latentsweep -e
complete -c latentsweep -f -l help -d 'Show the help'
complete -c latentsweep -f
complete -c latentsweep -n __latentsweep_in -l version -d 'Print the version'
)sh";

std::string fish_script(const std::vector<CommandSpec>& commands) {
  std::string script(kFish);
  for (const CommandSpec& command : commands) {
    const std::string within =
        fmt::format("complete -c latentsweep -n '__latentsweep_in {}'", command.name);
    script += fmt::format("\ncomplete -c latentsweep -n __latentsweep_in -a {} -d {}\n{} {}\n",
                          command.name, fish_word(command.forms[0].summary), within,
                          offer_for(command.operand).fish);
    for (const Option& option : command.options()) {
      script += fmt::format("{} -l {}{} -d {}\n", within, flag_name(option.key).substr(2),
                            takes_value(option) ? " -r " + offer_for(option).fish : "",
                            fish_word(menu_hint(option)));
    }
  }
  return script;
}

}  // namespace

std::string completion_script(const std::string& shell, const std::vector<CommandSpec>& commands) {
  if (shell == "bash") return bash_script(commands);
  return shell == "zsh" ? zsh_script(commands) : fish_script(commands);
}

}  // namespace latentsweep::host
