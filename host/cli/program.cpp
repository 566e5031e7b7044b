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
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

int print_latents(const TransformRequest& request) {
  const auto settings = request.options.as<TransformSettings>();
  OptionTable passed = new_rows_options();
  passed.push_back(option_of(&TransformSettings::device));
  const Monitor monitor{
      .remark = [](const Remark& remark) { print(stderr, remark.sentence() + '\n'); }};
  Table latents = Model::from_sweep(request.folder, settings.trial, settings.study)
                      .transform(request.file, public_options(request.options, &passed), monitor);
  if (const Index dropped = std::ranges::count_if(latents.columns.at(0).numbers,
                                                  [](double v) { return std::isnan(v); });
      dropped > 0) {
    print(stderr, "Left empty: " + counted(dropped, "row") + " with missing cells (--missing).\n");
  }
  if (settings.names)
    latents.columns.insert(latents.columns.begin(), {"name", {}, latents.row_names});
  std::string csv;
  csv_writer([&csv](std::string_view row) { csv += row; })(latents);
  print_result(csv);
  return kDone;
}

int run_command(const Command& command) {
  if (const auto* request = std::get_if<TransformRequest>(&command)) return print_latents(*request);
  if (const auto* request = std::get_if<SweepRequest>(&command)) return sweep_command(*request);
  if (const auto* request = std::get_if<StoredSweep>(&command)) return resume_command(*request);
  if (const auto* request = std::get_if<StatusRequest>(&command))
    return status_command(request->sweep);
  if (const auto* request = std::get_if<ReportRequest>(&command)) {
    return report_command(request->sweep);
  }
  if (const auto* request = std::get_if<SubmitRequest>(&command)) return run_submit(*request);
  if (const auto* request = std::get_if<InspectRequest>(&command)) {
    print_result(inspect(*request));
    return kDone;
  }
  if (const auto* request = std::get_if<SelftestSettings>(&command)) {
    run_selftest(*request);
    return kDone;
  }
  if (const auto* request = std::get_if<BenchSettings>(&command)) {
    run_bench(*request);
    return kDone;
  }
  if (const auto* files = std::get_if<BenchComparison>(&command)) {
    print_result(compare_records(*files));
    return kDone;
  }
  const auto* const text = std::get_if<PrintText>(&command);
  print(stdout, text != nullptr ? text->text : device_list());
  return kDone;
}

int fail(const std::string& message, int status) {
  print(stderr, "error: " + message + '\n');
  return status;
}

}  // namespace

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
