#include "host/cli/arguments.hpp"

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include "engine/core/errors.hpp"
#include "host/api/boundary.hpp"
#include "host/cli/help.hpp"
#include "host/options/spec.hpp"
#include "host/options/values.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;

constexpr const char* kHowToList =
    "Options start with --, and a list has commas and no spaces, as in 4,8,16.";

struct Arguments {
  engine::Options options;
  std::vector<std::string> files;
  bool help = false;
};

bool looks_like_flag(const std::string& word) {
  return word.size() > 1 && word[0] == '-';
}

// CLI11 only splits the words. The values are checked as a spec's are.
Arguments parse_flags(const std::string& command, const std::vector<std::string>& words,
                      const OptionTable& table, const char* hint) {
  const std::string see_help = fmt::format("See latentsweep {} --help.", command);
  Arguments arguments;
  CLI::App app;
  app.allow_extras();
  app.add_option("FILE", arguments.files);
  std::vector<std::string> flags;
  for (const Option& option : table) {
    flags.push_back(flag_name(option.key));
    const bool is_switch = option.type == engine::OptionType::flag;
    // As from an unset variable in a script; CLI11 would take the next word for the value.
    if (std::count(words.begin(), words.end(), flags.back() + '=') > 0) {
      throw InputError(flags.back() + " needs a value.", see_help);
    }
    (is_switch ? app.add_flag(flags.back()) : app.add_option(flags.back()))->take_all();
  }
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    arguments.help = true;
    return arguments;
  } catch (const CLI::ParseError& error) {
    const bool lacks_value = std::count(flags.begin(), flags.end(), words.back()) > 0;
    throw InputError(lacks_value ? words.back() + " needs a value." : error.what(), see_help);
  }

  for (const std::string& word : app.remaining()) {
    if (word == "--") continue;
    const std::string flag = word.substr(0, word.find('='));
    throw InputError(fmt::format("{} has no option {}.", command, flag),
                     suggestion(flag, flags, see_help) + hint);
  }
  for (const Option& option : table) {
    const std::string flag = flag_name(option.key);
    const std::vector<std::string>& texts = app.get_option(flag)->results();
    if (texts.empty()) continue;
    if (texts[0].starts_with("--")) throw InputError(flag + " needs a value.", see_help);
    if (texts.size() > 1) {
      throw InputError(
          flag + " is given more than once.",
          option.list ? "Give it once, with commas between the values." : "Give it once.");
    }
    arguments.options.set(option.key, parse_text(option, texts[0], flag));
  }
  return arguments;
}

void check_file_count(const std::string& command, const std::vector<std::string>& files,
                      std::size_t most) {
  if (files.size() <= most) return;
  throw InputError(fmt::format("{} takes {} file, so {} is left over.", command,
                               most == 0 ? "no" : "one", in_quotes(files[most])),
                   kHowToList);
}

Command study_command(const engine::StudyKind& kind, Arguments arguments) {
  if (!kind.several_files) check_file_count(kind.name, arguments.files, 1);
  const std::vector<std::string>& files = arguments.files;
  // A list typed with spaces would otherwise pass for more files.
  for (std::size_t i = 1; i < files.size(); ++i) {
    std::error_code absent;
    if (!to_number(split(files[i], ',')[0]) || std::filesystem::exists(files[i], absent)) continue;
    throw InputError(fmt::format("{} is no file, so it is left over.", in_quotes(files[i])),
                     kHowToList);
  }
  if (!files.empty()) arguments.options.set("data", {files.begin(), files.end()});
  SweepRequest request{{}, {{kind, arguments.options}}};
  override_with(request, arguments.options);
  return request;
}

StoredSweep folder_given(const std::string& command, const Arguments& arguments) {
  check_file_count(command, arguments.files, 1);
  if (arguments.files.empty()) {
    throw InputError(command + " needs a sweep's folder.",
                     fmt::format("Give one, as in latentsweep {} results.", command));
  }
  return stored_sweep(arguments.files[0], arguments.options);
}

Command run_command(const std::vector<engine::StudyKind>& kinds, const Arguments& arguments) {
  check_file_count("run", arguments.files, 1);
  if (arguments.files.empty()) {
    throw InputError("run needs a spec.", "Give one, as in latentsweep run sweep.toml.");
  }
  if (std::error_code error; std::filesystem::is_directory(arguments.files[0], error)) {
    return folder_given("run", arguments);
  }
  if (arguments.options.has("sweep")) {
    throw InputError(
        fmt::format("--sweep applies to a folder, and {} is none.", arguments.files[0]),
        "Give the sweep's folder, or leave the option out.");
  }
  SweepRequest request = read_spec(arguments.files[0], kinds);
  override_with(request, arguments.options);
  return request;
}

Command submit_command(const std::vector<engine::StudyKind>& kinds, const Arguments& arguments,
                       const std::vector<std::string>& sbatch_words) {
  const char* const example = "Write as in latentsweep submit sweep.toml --shards 4.";
  const engine::Options& flags = arguments.options;
  check_file_count("submit", arguments.files, 1);
  if (arguments.files.empty()) throw InputError("submit needs a spec.", example);
  if (!flags.has("shards")) throw InputError("submit needs --shards.", example);
  SweepRequest request = read_spec(arguments.files[0], kinds);
  override_with(request, flags);
  return SubmitRequest{submit_settings(flags, request.options), api::sweep_of(request),
                       sbatch_words};
}

Command transform_command(const Arguments& arguments) {
  if (arguments.files.size() != 2) {
    throw InputError(fmt::format("transform takes a sweep's folder and a file, and got {}.",
                                 counted(std::ssize(arguments.files), "path")),
                     "Give both, as in latentsweep transform results new.csv.");
  }
  const auto given = [&options = arguments.options](const char* key) {
    return options.has(key) ? options.get<std::string>(key) : "";
  };
  return TransformRequest{arguments.files[0], arguments.files[1], given("study"), given("trial"),
                          arguments.options};
}

engine::Options with_fallbacks(engine::Options options, const OptionTable& table) {
  for (const Option& option : table) fall_back(option, options);
  return options;
}

Command inspect_command(Arguments arguments, const OptionTable& table) {
  check_file_count("inspect", arguments.files, 1);
  if (arguments.files.empty()) {
    throw InputError("inspect needs a file.", "Give one, as in latentsweep inspect cells.csv.");
  }
  arguments.options.set("data", {arguments.files[0]});
  return InspectRequest{with_fallbacks(arguments.options, table)};
}

Command bench_command(const Arguments& arguments, const OptionTable& table) {
  if (!arguments.options.is_set("compare")) {
    check_file_count("bench", arguments.files, 0);
    return bench_settings(with_fallbacks(arguments.options, table));
  }
  const bool more_options = std::ranges::any_of(table, [&](const Option& option) {
    return option.key != "compare" && arguments.options.has(option.key);
  });
  if (arguments.files.size() != 2 || more_options) {
    throw InputError("--compare takes two files that --json wrote, and no other option.",
                     "Give both, as in latentsweep bench --compare before.json after.json.");
  }
  return BenchComparison{arguments.files[0], arguments.files[1]};
}

Command completion_command(const Arguments& arguments, const CommandSpec& command,
                           const std::vector<CommandSpec>& commands) {
  if (arguments.files.size() != 1) {
    throw InputError("completion takes the name of one shell.",
                     fmt::format("Choose from {}.", listed(command.operand.choices)));
  }
  const engine::OptionValue shell =
      parse_text(Option{command.operand}, arguments.files[0], command.name)[0];
  return PrintText{completion_script(std::get<std::string>(shell), commands)};
}

const CommandSpec& command_called(const std::string& name,
                                  const std::vector<CommandSpec>& commands) {
  std::vector<std::string> names = {"--help", "--version"};
  for (const CommandSpec& command : commands) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  const std::string see_help = "See latentsweep --help.";
  throw InputError(
      fmt::format("{} is not a command.", in_quotes(name)),
      suggestion(name, names,
                 looks_like_flag(name) ? "Options follow the command. " + see_help : see_help));
}

}  // namespace

Command parse_arguments(const std::vector<std::string>& line,
                        const std::vector<engine::StudyKind>& kinds) {
  if (line.empty()) throw InputError("no command is given.", "See latentsweep --help.");
  const std::string& name = line[0];
  if (name == "--version") return PrintText{"latentsweep " LATENTSWEEP_VERSION "\n"};
  const std::vector<CommandSpec> commands = command_specs(kinds);
  if (name == "--help" || name == "-h" || name == "help") {
    const bool of_one = line.size() > 1 && !looks_like_flag(line[1]);
    return PrintText{of_one ? command_help(command_called(line[1], commands))
                            : program_help(commands)};
  }

  const CommandSpec& command = command_called(name, commands);
  const OptionTable table = command.options();
  const bool submits = name == "submit";
  const auto dashes = submits ? std::ranges::find(line, "--") : line.end();
  const Arguments arguments = parse_flags(name, {line.begin() + 1, dashes}, table,
                                          submits ? " Options for sbatch go after a --." : "");
  if (arguments.help) return PrintText{command_help(command)};

  for (const engine::StudyKind& kind : kinds) {
    if (name == kind.name) return study_command(kind, arguments);
  }
  if (submits) {
    return submit_command(kinds, arguments, {dashes + (dashes == line.end() ? 0 : 1), line.end()});
  }
  if (name == "run") return run_command(kinds, arguments);
  if (name == "status")
    return StatusRequest{folder_given(name, arguments), arguments.options.is_set("json")};
  if (name == "report") return ReportRequest{folder_given(name, arguments)};
  if (name == "inspect") return inspect_command(arguments, table);
  if (name == "transform") return transform_command(arguments);
  if (name == "bench") return bench_command(arguments, table);
  if (name == "completion") return completion_command(arguments, command, commands);
  check_file_count(name, arguments.files, 0);
  if (name == "selftest") return selftest_settings(with_fallbacks(arguments.options, table));
  return ListDevices{};
}

}  // namespace latentsweep::host
