#include "host/cli/arguments.hpp"

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <system_error>

#include "host/api/boundary.hpp"
#include "host/cli/commands.hpp"
#include "host/options/request.hpp"

namespace latentsweep::host {
namespace {

constexpr const char* kHowToList =
    "Options start with --, and a list has commas and no spaces, as in 4,8,16.";

struct Arguments {
  OptionMap options;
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
    const bool is_switch = option.type == OptionType::flag;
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
    throw unknown_flag(word.substr(0, word.find('=')), table, command, hint);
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
    arguments.options[option.key] = parse_text(option, texts[0], flag);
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

Command study_command(const StudyKind& kind, Arguments arguments) {
  if (!kind.several_files) check_file_count(kind.name, arguments.files, 1);
  const std::vector<std::string>& files = arguments.files;
  // A list typed with spaces would otherwise pass for more files.
  for (std::size_t i = 1; i < files.size(); ++i) {
    std::error_code absent;
    if (!to_number(split(files[i], ',')[0]) || std::filesystem::exists(files[i], absent)) continue;
    throw InputError(fmt::format("{} is no file, so it is left over.", in_quotes(files[i])),
                     kHowToList);
  }
  arguments.options.set(&ReadSettings::data, files);
  SweepRequest request{{}, {{&kind, arguments.options}}};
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

Command run_command(const Arguments& arguments) {
  check_file_count("run", arguments.files, 1);
  if (arguments.files.empty()) {
    throw InputError("run needs a spec.", "Give one, as in latentsweep run sweep.toml.");
  }
  if (std::error_code error; std::filesystem::is_directory(arguments.files[0], error)) {
    return folder_given("run", arguments);
  }
  if (arguments.options.has(&RunSettings::sweep)) {
    throw InputError(
        fmt::format("--sweep applies to a folder, and {} is none.", arguments.files[0]),
        "Give the sweep's folder, or leave the option out.");
  }
  SweepRequest request = read_spec(arguments.files[0]);
  override_with(request, arguments.options);
  return request;
}

Command submit_command(const Arguments& arguments, const std::vector<std::string>& sbatch_words) {
  const char* const example = "Write as in latentsweep submit sweep.toml --shards 4.";
  const OptionMap& flags = arguments.options;
  check_file_count("submit", arguments.files, 1);
  if (arguments.files.empty()) throw InputError("submit needs a spec.", example);
  if (!flags.has(&SubmitSettings::shards)) throw InputError("submit needs --shards.", example);
  SweepRequest request = read_spec(arguments.files[0]);
  // As a flag, --gpus-per-shard overrides the spec.
  if (flags.has(&SubmitSettings::gpus_per_shard))
    request.options.set(&RunSettings::device, RunSettings().device);
  override_with(request, flags);
  return SubmitRequest{flags.as<SubmitSettings>(), request.options, sweep_of(request),
                       sbatch_words};
}

Command transform_command(const Arguments& arguments) {
  if (arguments.files.size() != 2) {
    throw InputError(fmt::format("transform takes a sweep's folder and a file, and got {}.",
                                 counted(std::ssize(arguments.files), "path")),
                     "Give both, as in latentsweep transform results new.csv.");
  }

  return TransformRequest{arguments.files[0], arguments.files[1], arguments.options};
}

Command inspect_command(Arguments arguments) {
  check_file_count("inspect", arguments.files, 1);
  if (arguments.files.empty()) {
    throw InputError("inspect needs a file.", "Give one, as in latentsweep inspect cells.csv.");
  }
  arguments.options.set(&ReadSettings::data, arguments.files);
  return InspectRequest{arguments.options};
}

Command bench_command(const Arguments& arguments) {
  if (!arguments.options.get(&BenchSettings::compare)) {
    check_file_count("bench", arguments.files, 0);
    return arguments.options.as<BenchSettings>();
  }

  if (arguments.files.size() != 2 || arguments.options.size() > 1) {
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
  const OptionValue shell = parse_text(command.operand, arguments.files[0], command.name)[0];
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

Command parse_arguments(const std::vector<std::string>& line) {
  if (line.empty()) throw InputError("no command is given.", "See latentsweep --help.");
  const std::string& name = line[0];
  if (name == "--version") return PrintText{"latentsweep " LATENTSWEEP_VERSION "\n"};
  const std::vector<CommandSpec> commands = command_specs();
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

  if (const StudyKind* const kind = find_kind(name)) return study_command(*kind, arguments);
  if (submits) {
    return submit_command(arguments, {dashes + (dashes == line.end() ? 0 : 1), line.end()});
  }
  if (name == "run") return run_command(arguments);
  if (name == "status") return StatusRequest{folder_given(name, arguments)};
  if (name == "report") return ReportRequest{folder_given(name, arguments)};
  if (name == "inspect") return inspect_command(arguments);
  if (name == "transform") return transform_command(arguments);
  if (name == "bench") return bench_command(arguments);
  if (name == "completion") return completion_command(arguments, command, commands);
  check_file_count(name, arguments.files, 0);
  if (name == "selftest") return arguments.options.as<SelftestSettings>();
  return ListDevices{};
}

}  // namespace latentsweep::host
