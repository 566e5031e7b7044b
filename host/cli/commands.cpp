#include "host/cli/commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/cli/bench_command.hpp"
#include "host/cli/selftest_command.hpp"
#include "host/cli/submit_command.hpp"

namespace latentsweep::host {
namespace {

constexpr const char* kAnySweep = "Any sweep";
constexpr const char* kReading = "Reading FILE";

// The data is left out, since on a command line it is an operand.
OptionTable in_scope(OptionTable table, Scope scope) {
  std::erase_if(table, [scope](const Option& option) {
    return (option.scope == Scope::shared ? Scope::sweep : option.scope) != scope ||
           option.key == option_of(&ReadSettings::data).key;
  });
  return table;
}

CommandSpec study_spec(const StudyKind& kind) {
  const OptionTable table = study_options(kind);
  return {.name = kind.name,
          .forms = {{kind.several_files ? "[FILE...]" : "[FILE]", kind.description}},
          .description = kind.description +
                         ". FILE has a row for each sample, as text, ARFF, .npy, .npz, .xlsx, "
                         ".h5ad, .mtx or 10x; - "
                         "is standard input.",
          .groups = {{"This study", in_scope(table, Scope::study)},
                     {kReading, in_scope(table, Scope::input)},
                     {kAnySweep, sweep_options()}},
          .examples = kind.examples,
          .operand = {.placeholder = "FILE"}};
}

}  // namespace

std::vector<CommandSpec> command_specs() {
  const OptionTable inspecting = inspect_options();
  std::vector<CommandSpec> commands = {
      {.name = "run",
       .forms = {{"SPEC.toml", "Run the studies of a spec side by side"},
                 {"DIR", "Resume the sweep in a folder"}},
       .description =
           "Runs the studies of a spec side by side. Each is a table named after its command, in "
           "double brackets; its keys are that command's options, with _ for -, and data names "
           "its file. Options given here override the spec. Given a sweep's folder, it runs the "
           "trials that are left, and needs no other file.",
       .groups = {{kAnySweep, run_options()}},
       .examples = {"sweep.toml --trials 20 --out sweep", "sweep --retry-failed"},
       .operand = {.placeholder = "FILE"}},
      {.name = "status",
       .forms = {{"DIR", "Count the trials that are done, running, failed and left"}},
       .description = "Counts the trials of the sweep in DIR that are done, running, failed and "
                      "left. It works while the sweep runs.",
       .groups = {{"Options", status_options()}},
       .examples = {"sweep", "sweep --json"},
       .operand = {.placeholder = "DIR"}},
      {.name = "report",
       .forms = {{"DIR", "Write the tables and the report again from the store"}},
       .description = "Writes the tables and the report from the store in DIR. It joins the trials "
                      "of all shards, and names those that are missing.",
       .groups = {{"Options", report_options()}},
       .examples = {"sweep"},
       .operand = {.placeholder = "DIR"}},
      {.name = "submit",
       .forms = {{"SPEC --shards N", "Run a spec in shards on a Slurm cluster"}},
       .description =
           "Sends Slurm a job array of --shards tasks that runs the spec's trials, and a job that "
           "writes the report if a task fails. Options after a -- go to sbatch. The nodes must "
           "see the folder and this program under the same paths. The same command again submits "
           "what is left.",
       .groups = {{"The jobs", in_scope(submit_options(), Scope::study)},
                  {kAnySweep, in_scope(submit_options(), Scope::sweep)}},
       .examples = {"sweep.toml --shards 4 --gpus-per-shard 1 -- --time=2:00:00"},
       .operand = {.placeholder = "FILE"}},
      {.name = "inspect",
       .forms = {{"FILE", "Show how a file is read"}},
       .description = "Reads FILE as a sweep would, and shows its features, its classes, the "
                      "columns left out, what was assumed and what looks wrong. Missing cells are "
                      "counted, not refused.",
       .groups = {{kReading, in_scope(inspecting, Scope::input)},
                  {"Other options", in_scope(inspecting, Scope::sweep)}},
       .examples = {"cells.csv --label cell_type", "plate.tsv --undetected 40 --json"},
       .operand = {.placeholder = "FILE"}},
      {.name = "transform",
       .forms = {{"DIR FILE", "Print new rows' latent values, from a stored fit"}},
       .description = "Prints the latent values of each row of FILE as CSV, from a fit of the "
                      "sweep in DIR. FILE needs the features that the fit was trained on, by name "
                      "and in any order, and by default is read as the sweep read its own.",
       .groups = {{"Options", in_scope(transform_options(), Scope::study)},
                  {kReading, in_scope(transform_options(), Scope::input)}},
       .examples = {"cells new_cells.csv --names > latents.csv"},
       .operand = {.placeholder = "FILE"}},
      {.name = "devices",
       .forms = {{"", "List the CPU and the usable GPUs"}},
       .description = "Lists the CPU, its threads and free memory, and the usable GPUs, or says "
                      "why no GPU is usable.",
       .groups = {},
       .examples = {""}},
      {.name = "selftest",
       .forms = {{"", "Check every kernel on each GPU against the CPU"}},
       .description = "Compares every kernel, and a short sweep of each study, on each GPU with "
                      "the CPU, or on the CPU with the reference. It lists all that differ, and "
                      "then ends with status 1.",
       .groups = {{"Options", options_of<SelftestSettings>()}},
       .examples = {"", "--device cpu --quick"}},
      {.name = "bench",
       .forms = {{"", "Time the kernels on a device"},
                 {"--compare A B", "Compare two files of timings"}},
       .description = "Checks each kernel against the reference, times it, and sets its rate "
                      "against the device's multiply-add peak.",
       .groups = {{"Options", options_of<BenchSettings>()}},
       .examples = {"--kernels step --widths 32,64 --json step.json"},
       .operand = {.placeholder = "FILE"}},
      {.name = "completion",
       .forms = {{"SHELL", "Print a script that completes commands in bash, zsh or fish"}},
       .description = "Prints a script with which bash, zsh or fish completes commands, options, "
                      "their choices and paths. Have the shell's start-up file source it; in zsh, "
                      "after compinit.",
       .groups = {},
       .examples = {"bash > completion.bash", "fish > latentsweep.fish"},
       .operand = {.choices = {"bash", "zsh", "fish"}}}};
  std::ranges::transform(study_kinds(), std::inserter(commands, commands.begin()), study_spec);
  return commands;
}

OptionTable CommandSpec::options() const {
  OptionTable all;
  for (const OptionGroup& group : groups) std::ranges::copy(group.options, std::back_inserter(all));
  return all;
}

std::string value_form(const Option& option) {
  if (option.choices.empty()) return option.placeholder;
  return fmt::format("{}{}", fmt::join(option.choices, "|"), option.list ? ",..." : "");
}

}  // namespace latentsweep::host
