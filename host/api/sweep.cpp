#include <latentsweep/sweep.hpp>

#include <unistd.h>

#include <cstdlib>

#include "host/api/boundary.hpp"
#include "host/api/generator.hpp"
#include "host/api/listening.hpp"
#include "host/api/result.hpp"
#include "host/options/spec.hpp"
#include "host/sweep/sweep.hpp"
#include "host/text/files.hpp"

namespace latentsweep {
namespace {

namespace fs = std::filesystem;

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::error_code error;
    std::string name = fs::temp_directory_path(error) / "latentsweep-XXXXXX";
    if (!error && ::mkdtemp(name.data()) == nullptr) error = {errno, std::generic_category()};
    if (error) throw host::OutputError("a folder in TMPDIR", error);
    path_ = fs::absolute(name);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    if (::getpid() == owner_) fs::remove_all(path_, ignored);  // not a forked child
  }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  pid_t owner_ = ::getpid();
};

struct PlacedRequest {
  host::SweepRequest request;
  std::shared_ptr<const TemporaryFolder> temporary;
};

PlacedRequest placed_request(const Sweep& sweep) {
  Options options = sweep.options;
  const auto out = options.find("out");
  const bool numbered =
      out != options.end() && out->second.items() == std::vector<Value::Item>{std::string()};
  if (numbered) options.erase(out);
  PlacedRequest placed{api::request_of(sweep.studies, options), nullptr};
  if (!numbered && !placed.request.options.has("out")) {
    placed.temporary = std::make_shared<TemporaryFolder>();
    placed.request.options.set("out", {placed.temporary->path().string()});
  }
  return placed;
}

[[noreturn]] void throw_sweep_error(const std::exception_ptr& error, Result result) {
  try {
    api::guarded([&] { std::rethrow_exception(error); });
  } catch (const std::exception& cause) {
    throw SweepError(cause.what(), std::move(result), std::current_exception());
  }
  throw std::logic_error("an error was lost");
}

Result follow(const Monitor& monitor, std::shared_ptr<const void> temporary,
              const std::function<host::SweepOutcome(const host::SweepListener&)>& run) {
  api::Listening listening(monitor);
  const host::SweepListener listener = listening.listener();
  const host::SweepOutcome outcome = run(listener);
  for (const std::string& mishap : outcome.mishaps) listener.warn(mishap);
  Result result{outcome.folder,
                api::public_status(outcome.status),
                {},
                outcome.stopped,
                outcome.trials_to_run,
                outcome.trials_run,
                outcome.failed_in_share,
                std::nullopt,
                std::move(temporary)};
  for (std::size_t i = 0; i < outcome.written.size(); ++i) {
    const host::StudyResults& study = outcome.results.studies.at(i);
    result.studies.push_back(
        api::public_study(outcome.written[i], study.recipe.kind, study.axis_names));
  }
  if (const auto& estimate = outcome.estimate) {
    result.estimate = {estimate->memory.host_bytes, estimate->memory.device_bytes,
                       estimate->seconds};
  }
  if (outcome.error) throw_sweep_error(outcome.error, std::move(result));
  if (listening.error()) throw_sweep_error(listening.error(), std::move(result));
  return result;
}

host::StoredSweep stored_sweep(const fs::path& folder, const Options& given,
                               const host::OptionTable& table, const std::string& command) {
  return host::stored_sweep(folder, api::checked_options(given, table, command));
}

std::vector<engine::StudyKind> kinds_with(const std::optional<Generator>& generator) {
  std::vector<engine::StudyKind> kinds = engine::study_kinds();
  if (!generator) return kinds;
  // The plain ones stay, for the sweep's studies that had no generator.
  for (const engine::StudyKind& kind : engine::study_kinds()) {
    kinds.push_back(api::with_generator(kind, *generator));
  }
  return kinds;
}

}  // namespace

Sweep read_spec(const fs::path& spec) {
  return api::guarded([&] { return api::sweep_of(host::read_spec(spec, engine::study_kinds())); });
}

Result run_sweep(const Sweep& sweep, const Monitor& monitor) {
  return api::guarded([&] {
    const PlacedRequest placed = placed_request(sweep);
    return follow(monitor, placed.temporary, [&](const host::SweepListener& listener) {
      return host::run_sweep(placed.request, listener);
    });
  });
}

Result plan_sweep(const Sweep& sweep, const Monitor& monitor) {
  return api::guarded([&] {
    const PlacedRequest placed = placed_request(sweep);
    return follow(monitor, placed.temporary, [&](const host::SweepListener& listener) {
      return host::record_sweep(placed.request, listener);
    });
  });
}

Result resume(const fs::path& folder, const Options& options, const Monitor& monitor,
              const std::optional<Generator>& generator) {
  return api::guarded([&] {
    return follow(monitor, nullptr, [&](const host::SweepListener& listener) {
      return host::resume_sweep(stored_sweep(folder, options, host::run_options(), "run"),
                                kinds_with(generator), listener);
    });
  });
}

Result report(const fs::path& folder, const Options& options, const Monitor& monitor,
              const std::optional<Generator>& generator) {
  return api::guarded([&] {
    return follow(monitor, nullptr, [&](const host::SweepListener& listener) {
      return host::report_sweep(stored_sweep(folder, options, host::report_options(), "report"),
                                kinds_with(generator), listener.stop);
    });
  });
}

Status read_status(const fs::path& folder, const Options& options) {
  return api::guarded([&] {
    host::OptionTable table = host::status_options();
    std::erase_if(table, [](const host::Option& option) { return option.key == "json"; });
    return api::public_status(
        host::sweep_status(folder, stored_sweep(folder, options, table, "status").id));
  });
}

Result load(const fs::path& folder) {
  return api::guarded([&] {
    Result result;
    result.status = read_status(folder);
    result.folder = fs::canonical(folder);
    result.studies = api::written_studies(folder, result.status.sweep);
    return result;
  });
}

}  // namespace latentsweep
