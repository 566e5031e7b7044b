#include "host/cli/arguments.hpp"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <string_view>
#include <variant>

#include <latentsweep/model.hpp>

#include "host/api/boundary.hpp"
#include "host/cli/console.hpp"
#include "host/report/rows.hpp"
#include "host/sweep/machine.hpp"

namespace latentsweep::host {
namespace {

int run_command(const Command& command) {
  if (const auto* action = std::get_if<Action>(&command)) return (*action)();
  if (const auto* request = std::get_if<SweepRequest>(&command)) return sweep_command(*request);
  if (const auto* settings = std::get_if<SelftestSettings>(&command)) run_selftest(*settings);
  if (const auto* settings = std::get_if<BenchSettings>(&command)) run_bench(*settings);
  if (const auto* text = std::get_if<PrintText>(&command)) print_result(text->text);
  return kDone;
}

int fail(const std::string& message, int status) {
  print(stderr, "error: " + message + '\n');
  return status;
}

}  // namespace

int transform_command(const std::string& folder, const std::string& file,
                      const OptionMap& options) {
  const auto settings = options.as<TransformSettings>();
  OptionTable passed = new_rows_options();
  passed.push_back(option_of(&TransformSettings::device));
  const Monitor monitor{
      .remark = [](const Remark& remark) { print(stderr, remark.sentence() + '\n'); }};
  Table latents = Model::from_sweep(folder, settings.trial, settings.study)
                      .transform(file, public_options(options, &passed), monitor);
  if (const Index dropped = std::ranges::count_if(latents.columns.at(0).numbers,
                                                  [](double v) { return std::isnan(v); });
      dropped > 0) {
    print(stderr, "Left empty: " + counted(dropped, "row") +
                      " with missing cells (--missing), or no count.\n");
  }
  if (settings.names)
    latents.columns.insert(latents.columns.begin(), {"name", {}, latents.row_names});
  std::string csv;
  csv_writer([&csv](std::string_view row) { csv += row; })(latents);
  print_result(csv);
  return kDone;
}

int run_program(const std::vector<std::string>& arguments) {
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // past `ulimit -f`, the write fails instead
  try {
    return run_command(parse_arguments(arguments));

  } catch (const InputError& error) {
    return fail(error.what(), kBadInput);
  } catch (const std::bad_alloc&) {
    return fail("out of memory.\n  Lower --memory or --threads, or ask for a smaller model.",
                kCouldNotRun);
  } catch (const std::exception& error) {
    return fail(error.what(), kCouldNotRun);
  }
}

}  // namespace latentsweep::host
