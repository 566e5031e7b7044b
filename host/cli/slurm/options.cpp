#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>

#include <latentsweep/errors.hpp>

#include "host/cli/slurm/slurm.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host::slurm {
namespace {

enum class Takes { value, nothing, attached_value };  // the last is optional, as in --nice=5

struct Kind {
  Use use;
  Takes takes;
  const char* options;  // with spaces between, each NAME or NAME:LETTER
  const char* remedy = "";
};

// From sbatch(1).
constexpr Kind kKinds[] = {
    {Use::refused, Takes::value, "array:a", "--shards sets the array's size."},
    {Use::refused, Takes::nothing, "wait:W", "Put --wait before the --."},
    {Use::refused, Takes::nothing, "test-only", "Put --dry-run before the --."},
    {Use::refused, Takes::nothing, "quiet:Q", "Put --quiet before the --."},
    {Use::refused, Takes::value, "wrap", "Leave it out: submit writes the jobs' scripts."},
    {Use::refused, Takes::nothing, "help:h usage version:V",
     "Leave it out, or give it to sbatch itself."},
    {Use::gpus, Takes::value, "gpus:G gpus-per-node gpus-per-socket gpus-per-task"},
    {Use::passed, Takes::value, "cpus-per-gpu cpus-per-task:c gres"},
    {Use::passed, Takes::attached_value, "exclusive get-user-env nice no-kill:k propagate"},
    {Use::passed, Takes::nothing,
     "contiguous hold:H ignore-pbs no-requeue overcommit:O oversubscribe:s parsable reboot requeue "
     "spread-job use-min-nodes verbose:v"}};

// Any other option has no name here, is taken to have a value, and is passed on.
struct Known : Kind {
  std::string name;
};

// sbatch takes any start of a name that only one option has, and itself refuses the others.
Known known_as(const std::string& flag, bool abbreviated = true) {
  Known found{{Use::passed, Takes::value, ""}, ""};
  for (const Kind& kind : kKinds) {
    for (const std::string& option : split(kind.options, ' ')) {
      const Words names = split(option, ':');
      if (flag == "--" + names[0] || (names.size() > 1 && flag == '-' + names[1]))
        return {kind, names[0]};
      if (abbreviated && found.name.empty() && ("--" + names[0]).starts_with(flag))
        found = {kind, names[0]};
    }
  }
  return found;
}

// SBATCH_MEM_PER_CPU stands for --mem-per-cpu, and so do all that matter here but one.
std::string flag_of_variable(const std::string& variable) {
  if (variable == "SBATCH_ARRAY_INX") return "--array";
  std::string flag = "--" + lower_case(variable.substr(variable.find('_') + 1));
  std::ranges::replace(flag, '_', '-');
  return flag;
}

Use use_with(const Known& known, const std::string& value) {
  const bool lists_gpus = std::ranges::any_of(split(value, ','), [](const std::string& resource) {
    return resource == "gpu" || (resource.starts_with("gpu:") && !resource.ends_with(":0"));
  });
  if (known.use == Use::gpus && (value == "0" || value.ends_with(":0"))) return Use::passed;
  return known.name == "gres" && lists_gpus ? Use::gpus : known.use;
}

// Takes one option and its value off the front of `words`.
SbatchOption take_option(std::span<std::string>& words) {
  const std::string word = words.front();
  if (word.size() < 2 || word[0] != '-' || word == "--" || word.starts_with("--=")) {
    throw InputError(fmt::format("{}, after the --, is not an option of sbatch.", in_quotes(word)),
                     "Write each as in --time=2:00:00. The spec goes before the --.");
  }
  const bool is_long = word[1] == '-';
  const std::string flag = word.substr(0, is_long ? word.find('=') : 2);
  const Known known = known_as(flag);
  if (known.use == Use::refused) {
    throw InputError(fmt::format("submit cannot pass {} to sbatch.", flag), known.remedy);
  }
  SbatchOption option{known.name, known.use, {word}};
  const bool has_more = word.size() > flag.size();
  if (has_more && !is_long && known.takes == Takes::nothing) {  // letters in a row, as in -Hv
    option.words = {flag};
    words.front().erase(1, 1);
    return option;
  }

  words = words.subspan(1);
  if (has_more) {
    option.value = word.substr(flag.size() + (is_long ? 1 : 0));
  } else if (known.takes == Takes::value && !words.empty() && !words.front().starts_with('-')) {
    option.value = option.words.emplace_back(words.front());
    words = words.subspan(1);
  } else if (known.takes == Takes::value && (!known.name.empty() || !is_long)) {
    throw InputError(fmt::format("sbatch's {} needs a value.", flag), "See man sbatch.");
  }
  option.use = use_with(known, option.value);
  return option;
}

}  // namespace

std::vector<SbatchOption> parse_options(Words words) {
  std::vector<SbatchOption> options;
  for (std::span<std::string> left = words; !left.empty();) options.push_back(take_option(left));
  return options;
}

Words variables_named(std::string_view prefix) {
  Words names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "="));
    if (name.starts_with(prefix)) names.emplace_back(name);
  }
  return names;
}

void unset_variables(Use use) {
  for (const std::string& name : variables_named("SBATCH_")) {
    const char* const value = std::getenv(name.c_str());
    if (value != nullptr && use_with(known_as(flag_of_variable(name), false), value) == use)
      ::unsetenv(name.c_str());
  }
}

}  // namespace latentsweep::host::slurm
