#include "host/cli/completion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

// What a shell offers for a value.
struct Offer {
  enum class Type { nothing, files, folders, word, list };
  Type type = Type::nothing;
  std::string words = {};  // with spaces between
};

Offer offer_for(const engine::OptionSpec& value) {
  using enum Offer::Type;
  if (!value.choices.empty()) {
    return {value.list ? list : word, fmt::format("{}", fmt::join(value.choices, " "))};
  }
  if (value.placeholder == "DEVICE") return {word, "auto cpu cuda"};
  if (value.placeholder == "DIR") return {folders};
  return {value.placeholder == "FILE" ? files : nothing};
}

bool takes_value(const Option& option) {
  return option.type != engine::OptionType::flag;
}

// The help up to its first aside, which fits a menu's line.
std::string hint(const Option& option) {
  return option.help.substr(0, option.help.find_first_of(";("));
}

std::string escaped(const std::string& text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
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

std::string bash_action(const Offer& offer) {
  switch (offer.type) {
    case Offer::Type::files:
      return "_latentsweep_offer paths file";
    case Offer::Type::folders:
      return "_latentsweep_offer paths directory";
    case Offer::Type::word:
      return "_latentsweep_offer word " + shell_word(offer.words);
    case Offer::Type::list:
      return "_latentsweep_offer list " + shell_word(offer.words);
    case Offer::Type::nothing:
      break;
  }
  return ":";
}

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
      cases += fmt::format("        {},*) {} ;;\n", flag_name(option.key),
                           bash_action(offer_for(option)));
    }
    cases += fmt::format("        *,-*) {} ;;\n        *) {} ;;\n      esac ;;\n",
                         bash_action({Offer::Type::word, flags + "--help"}),
                         bash_action(offer_for(command.operand)));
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

std::string zsh_action(const Offer& offer) {
  switch (offer.type) {
    case Offer::Type::files:
      return "_files";
    case Offer::Type::folders:
      return "_files -/";
    case Offer::Type::word:
      return '(' + offer.words + ')';
    case Offer::Type::list:
      return "_values -s , value " + offer.words;
    case Offer::Type::nothing:
      break;
  }
  return " ";
}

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
                                      escaped(hint(option), "[]:\\"),
                                      valued ? ":value:" + zsh_action(offer_for(option)) : ""));
    }
    cases += fmt::format(" \\\n      {} ;;\n",
                         shell_word("*:operand:" + zsh_action(offer_for(command.operand))));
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

std::string fish_word(const std::string& text) {
  return '\'' + escaped(text, "'\\") + '\'';
}

std::string fish_action(const Offer& offer) {
  switch (offer.type) {
    case Offer::Type::files:
      return "-F";
    case Offer::Type::folders:
      return "-f -a '(__fish_complete_directories)'";
    case Offer::Type::word:
      return "-f -a " + fish_word(offer.words);
    case Offer::Type::list:
      return "-f -a " + fish_word("(__fish_append , " + offer.words + ')');
    case Offer::Type::nothing:
      break;
  }
  return "-f";
}

std::string fish_script(const std::vector<CommandSpec>& commands) {
  std::string script(kFish);
  for (const CommandSpec& command : commands) {
    const std::string within =
        fmt::format("complete -c latentsweep -n '__latentsweep_in {}'", command.name);
    script += fmt::format("\ncomplete -c latentsweep -n __latentsweep_in -a {} -d {}\n{} {}\n",
                          command.name, fish_word(command.forms[0].summary), within,
                          fish_action(offer_for(command.operand)));
    for (const Option& option : command.options()) {
      script += fmt::format("{} -l {}{} -d {}\n", within, flag_name(option.key).substr(2),
                            takes_value(option) ? " -r " + fish_action(offer_for(option)) : "",
                            fish_word(hint(option)));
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
