#include "host/cli/arguments.hpp"

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <system_error>

#include "host/api/boundary.hpp"
#include "host/cli/commands.hpp"
#include "host/sweep/machine.hpp"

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

const std::string& only_file(const std::string& command, const Arguments& arguments,
                             const char* kind, const char* example) {
  check_file_count(command, arguments.files, 1);
  if (!arguments.files.empty()) return arguments.files[0];
  throw InputError(fmt::format("{} needs {}.", command, kind),
                   fmt::format("Give one, as in latentsweep {} {}.", command, example));
}

Command spec_or_folder(const Arguments& arguments) {
  const std::string& path = only_file("run", arguments, "a spec", "sweep.toml");
  if (std::error_code error; std::filesystem::is_directory(path, error)) {
    return std::bind_front(resume_command, stored_sweep(path, arguments.options));
  }
  if (arguments.options.has(&RunSettings::sweep)) {
    throw InputError(fmt::format("--sweep applies to a folder, and {} is none.", path),
                     "Give the sweep's folder, or leave the option out.");
  }
  SweepRequest request = read_spec(path);
  override_with(request, arguments.options);
  return request;
}

Command submit_command(const Arguments& arguments, const std::vector<std::string>& sbatch_words) {
  const OptionMap& flags = arguments.options;
  const std::string& spec = only_file("submit", arguments, "a spec", "sweep.toml --shards 4");
  if (!flags.has(&SubmitSettings::shards))
    throw InputError("submit needs --shards.",
                     "Write as in latentsweep submit sweep.toml --shards 4.");
  SweepRequest request = read_spec(spec);
  // As a flag, --gpus-per-shard overrides the spec.
  if (flags.has(&SubmitSettings::gpus_per_shard))
    request.options.set(&RunSettings::device, RunSettings().device);
  override_with(request, flags);
  return std::bind_front(run_submit, SubmitRequest{flags.as<SubmitSettings>(), request.options,
                                                   sweep_of(request), sbatch_words});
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
  return PrintText{compare_records({arguments.files[0], arguments.files[1]})};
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
  Arguments arguments = parse_flags(name, {line.begin() + 1, dashes}, table,
                                    submits ? " Options for sbatch go after a --." : "");
  if (arguments.help) return PrintText{command_help(command)};

  if (const StudyKind* const kind = find_kind(name)) return study_command(*kind, arguments);
  if (submits) {
    return submit_command(arguments, {dashes + (dashes == line.end() ? 0 : 1), line.end()});
  }
  if (name == "run") return spec_or_folder(arguments);
  if (name == "status" || name == "report") {
    const std::string& folder = only_file(name, arguments, "a sweep's folder", "results");
    return std::bind_front(name == "status" ? status_command : report_command,
                           stored_sweep(folder, arguments.options));
  }
  if (name == "inspect") {
    arguments.options.set(&ReadSettings::data, only_file(name, arguments, "a file", "cells.csv"));
    return PrintText{inspect(arguments.options)};
  }
  if (const std::vector<std::string>& paths = arguments.files; name == "transform") {
    if (paths.size() == 2)
      return std::bind_front(transform_command, paths[0], paths[1], arguments.options);
    throw InputError(fmt::format("transform takes a sweep's folder and a file, and got {}.",
                                 counted(std::ssize(paths), "path")),
                     "Give both, as in latentsweep transform results new.csv.");
  }
  if (name == "bench") return bench_command(arguments);
  if (name == "completion") return completion_command(arguments, command, commands);
  check_file_count(name, arguments.files, 0);
  if (name == "selftest") return arguments.options.as<SelftestSettings>();
  return PrintText{device_list()};
}

}  // namespace latentsweep::host
