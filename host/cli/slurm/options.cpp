#include "host/cli/slurm/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "engine/core/errors.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;

enum class Takes { value, nothing, attached_value };  // the last is optional, as in --nice=5
enum class Use { array, both_jobs, gpus, refused };

struct Known {
  std::string_view name;
  char letter;
  Takes takes;
  Use use;
  std::string_view variable = {};  // after SBATCH_
  std::string_view remedy = {};    // of a refused one
};

constexpr std::string_view kAskSbatch = "Leave it out, or give it to sbatch itself.";

// From sbatch(1). Any other option is taken to have a value, and goes to the array alone.
constexpr Known kKnown[] = {
    {"array", 'a', Takes::value, Use::refused, "ARRAY_INX", "--shards sets the array's size."},
    {"wait", 'W', Takes::nothing, Use::refused, "WAIT", "Put --wait before the --."},
    {"test-only", 0, Takes::nothing, Use::refused, "", "Put --dry-run before the --."},
    {"quiet", 'Q', Takes::nothing, Use::refused, "", "Put --quiet before the --."},
    {"wrap", 0, Takes::value, Use::refused, "", "Leave it out: submit writes the jobs' scripts."},
    {"help", 'h', Takes::nothing, Use::refused, "", kAskSbatch},
    {"usage", 0, Takes::nothing, Use::refused, "", kAskSbatch},
    {"version", 'V', Takes::nothing, Use::refused, "", kAskSbatch},

    {"gpus", 'G', Takes::value, Use::gpus, "GPUS"},
    {"gpus-per-node", 0, Takes::value, Use::gpus, "GPUS_PER_NODE"},
    {"gpus-per-socket", 0, Takes::value, Use::gpus},
    {"gpus-per-task", 0, Takes::value, Use::gpus, "GPUS_PER_TASK"},

    {"account", 'A', Takes::value, Use::both_jobs, "ACCOUNT"},
    {"clusters", 'M', Takes::value, Use::both_jobs, "CLUSTERS"},
    {"comment", 0, Takes::value, Use::both_jobs},
    {"constraint", 'C', Takes::value, Use::both_jobs, "CONSTRAINT"},
    {"container", 0, Takes::value, Use::both_jobs, "CONTAINER"},
    {"cpus-per-task", 'c', Takes::value, Use::both_jobs},
    {"exclude", 'x', Takes::value, Use::both_jobs},
    {"export", 0, Takes::value, Use::both_jobs, "EXPORT"},
    {"export-file", 0, Takes::value, Use::both_jobs},
    {"get-user-env", 0, Takes::attached_value, Use::both_jobs, "GET_USER_ENV"},
    {"gid", 0, Takes::value, Use::both_jobs},
    {"mail-type", 0, Takes::value, Use::both_jobs},
    {"mail-user", 0, Takes::value, Use::both_jobs},
    {"mcs-label", 0, Takes::value, Use::both_jobs},
    {"mem", 0, Takes::value, Use::both_jobs, "MEM_PER_NODE"},
    {"mem-per-cpu", 0, Takes::value, Use::both_jobs, "MEM_PER_CPU"},
    {"nice", 0, Takes::attached_value, Use::both_jobs},
    {"nodelist", 'w', Takes::value, Use::both_jobs},
    {"partition", 'p', Takes::value, Use::both_jobs, "PARTITION"},
    {"propagate", 0, Takes::attached_value, Use::both_jobs},
    {"qos", 'q', Takes::value, Use::both_jobs, "QOS"},
    {"reservation", 0, Takes::value, Use::both_jobs, "RESERVATION"},
    {"time", 't', Takes::value, Use::both_jobs, "TIMELIMIT"},
    {"uid", 0, Takes::value, Use::both_jobs},
    {"wckey", 0, Takes::value, Use::both_jobs, "WCKEY"},

    {"contiguous", 0, Takes::nothing, Use::array},
    {"exclusive", 0, Takes::attached_value, Use::array},
    {"gres", 0, Takes::value, Use::array},
    {"hold", 'H', Takes::nothing, Use::array},
    {"ignore-pbs", 0, Takes::nothing, Use::array},
    {"no-kill", 'k', Takes::attached_value, Use::array},
    {"no-requeue", 0, Takes::nothing, Use::array},
    {"overcommit", 'O', Takes::nothing, Use::array},
    {"oversubscribe", 's', Takes::nothing, Use::array},
    {"parsable", 0, Takes::nothing, Use::array},
    {"reboot", 0, Takes::nothing, Use::array},
    {"requeue", 0, Takes::nothing, Use::array},
    {"spread-job", 0, Takes::nothing, Use::array},
    {"use-min-nodes", 0, Takes::nothing, Use::array},
    {"verbose", 'v', Takes::nothing, Use::array},
};

template <class Test>
const Known* find_known(Test test) {
  const Known* const found = std::ranges::find_if(kKnown, test);
  return found == std::end(kKnown) ? nullptr : found;
}

// sbatch takes any start of a name that only one option has, and itself refuses the others.
const Known* by_name(std::string_view name) {
  const Known* const exact = find_known([&](const Known& known) { return known.name == name; });
  if (exact != nullptr) return exact;
  return find_known([&](const Known& known) { return known.name.starts_with(name); });
}

Use use_of(std::string_view name) {
  const Known* const found = find_known([&](const Known& known) { return known.name == name; });
  return found != nullptr ? found->use : Use::array;
}

Use use_of_variable(std::string_view variable) {
  const Known* const found = find_known([&](const Known& known) {
    return !known.variable.empty() && variable == fmt::format("SBATCH_{}", known.variable);
  });
  return found != nullptr ? found->use : Use::array;
}

bool lists_gpus(const std::string& resources) {
  return std::ranges::any_of(split(resources, ','), [](const std::string& resource) {
    return resource == "gpu" || resource.starts_with("gpu:");
  });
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
  const Known* const known = is_long
                                 ? by_name(flag.substr(2))
                                 : find_known([&](const Known& k) { return k.letter == flag[1]; });
  if (known != nullptr && known->use == Use::refused) {
    throw InputError(fmt::format("submit cannot pass {} to sbatch.", flag),
                     std::string(known->remedy));
  }
  const Takes takes = known != nullptr ? known->takes : Takes::value;
  SbatchOption option{known != nullptr ? std::string(known->name) : flag, "", {word}};
  const bool has_more = word.size() > flag.size();
  if (has_more && !is_long && takes == Takes::nothing) {  // letters in a row, as in -Hv
    option.words = {flag};
    words.front().erase(1, 1);
    return option;
  }

  words = words.subspan(1);
  if (has_more) {
    option.value = word.substr(flag.size() + (is_long ? 1 : 0));
  } else if (takes == Takes::value && !words.empty() && !words.front().starts_with('-')) {
    option.value = option.words.emplace_back(words.front());
    words = words.subspan(1);
  } else if (takes == Takes::value && (known != nullptr || !is_long)) {
    throw InputError(fmt::format("sbatch's {} needs a value.", flag), "See man sbatch.");
  }
  return option;
}

}  // namespace

std::vector<SbatchOption> parse_sbatch_options(const std::vector<std::string>& words) {
  std::vector<std::string> copy = words;
  std::vector<SbatchOption> options;
  for (std::span<std::string> left = copy; !left.empty();) options.push_back(take_option(left));
  return options;
}

bool asks_for_gpus(const SbatchOption& option) {
  return use_of(option.name) == Use::gpus || (option.name == "gres" && lists_gpus(option.value));
}

bool suits_report(const SbatchOption& option) {
  return use_of(option.name) == Use::both_jobs;
}

Environment array_environment(Environment environment) {
  std::erase_if(environment, [](const auto& variable) {
    const Use use = use_of_variable(variable.first);
    return use == Use::refused || use == Use::gpus ||
           (variable.first == "SBATCH_GRES" && lists_gpus(variable.second));
  });
  return environment;
}

Environment report_environment(Environment environment) {
  std::erase_if(environment, [](const auto& variable) {
    return variable.first.starts_with("SBATCH_") &&
           use_of_variable(variable.first) != Use::both_jobs;
  });
  return environment;
}

bool drop_placement(std::vector<SbatchOption>& options, Environment& environment) {
  std::size_t dropped = 0;
  for (const char* name : {"partition", "qos", "reservation", "constraint", "nodelist"}) {
    dropped += std::erase_if(options, [&](const auto& option) { return option.name == name; });
    dropped += environment.erase(fmt::format("SBATCH_{}", by_name(name)->variable));
  }
  return dropped > 0;
}

}  // namespace latentsweep::host
