#include <unistd.h>

#include <exception>
#include <filesystem>
#include <system_error>

#include "host/api/boundary.hpp"
#include "host/sweep/remainder.hpp"
#include "host/sweep/summary.hpp"
#include "host/sweep/sweep.hpp"

namespace latentsweep {
namespace {

using namespace host;
namespace fs = std::filesystem;

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::error_code error;
    std::string name = fs::temp_directory_path(error) / "latentsweep-XXXXXX";
    if (!error && ::mkdtemp(name.data()) == nullptr) error = {errno, std::generic_category()};
    if (error) throw OutputError("a folder in TMPDIR", error);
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

Result follow(const Monitor& monitor, std::shared_ptr<const void> temporary,
              const std::function<SweepOutcome(Listener&)>& run) {
  Listener listener(monitor);
  SweepOutcome outcome = guarded([&] { return run(listener); });
  outcome.temporary_folder = std::move(temporary);
  const std::exception_ptr error = outcome.error ? outcome.error : listener.error();
  try {
    if (error) guarded([&] { std::rethrow_exception(error); });
  } catch (const std::exception& cause) {
    throw SweepError(cause.what(), outcome, std::current_exception());
  }
  return outcome;
}

// Gives it a temporary folder, unless it has another.
Result start(const Sweep& sweep, const Monitor& monitor,
             SweepOutcome (*use)(SweepRequest, Listener&)) {
  return guarded([&] {
    Options options = sweep.options;
    const auto out = options.find(option_of(&RunSettings::out).key);
    const bool numbered =
        out != options.end() && out->second.items() == std::vector<Value::Item>{std::string()};
    if (numbered) options.erase(out);
    SweepRequest request = request_of(sweep.studies, options);
    std::shared_ptr<const TemporaryFolder> temporary;
    if (!numbered && !request.options.has(&RunSettings::out)) {
      temporary = std::make_shared<TemporaryFolder>();
      request.options.set(&RunSettings::out, temporary->path().string());
    }
    return follow(monitor, temporary, std::bind_front(use, request));
  });
}

}  // namespace

std::string version() {
  return LATENTSWEEP_VERSION;
}

Sweep read_spec(const fs::path& spec) {
  return guarded([&] { return sweep_of(host::read_spec(spec)); });
}

Result run_sweep(const Sweep& sweep, const Monitor& monitor) {
  return start(sweep, monitor, host::run_sweep);
}

Result plan_sweep(const Sweep& sweep, const Monitor& monitor) {
  return start(sweep, monitor, record_sweep);
}

Result resume(const fs::path& folder, const Options& options, const Monitor& monitor,
              const std::optional<Generator>& generator, const ClusterFunction& cluster) {
  return follow(monitor, nullptr, [&](Listener& listener) {
    StoredSweep stored = stored_sweep(folder, checked_options(options, run_options(), "run"),
                                      generator ? &*generator : nullptr);
    stored.cluster = cluster;
    return resume_sweep(stored, listener);
  });
}

Result report(const fs::path& folder, const Options& options, const Monitor& monitor,
              const std::optional<Generator>& generator) {
  return follow(monitor, nullptr, [&](Listener& listener) {
    return report_sweep(stored_sweep(folder, checked_options(options, report_options(), "report"),
                                     generator ? &*generator : nullptr),
                        listener);
  });
}

Status read_status(const fs::path& folder, const Options& options) {
  return guarded([&] {
    return sweep_status(folder, checked_options(options, {option_of(&RunSettings::sweep)}, "status")
                                    .get(&RunSettings::sweep));
  });
}

Result load(const fs::path& folder) {
  return guarded([&] {
    Result result;
    result.status = read_status(folder);
    result.folder = fs::canonical(folder);
    result.studies = published_studies(folder, result.status.sweep);
    return result;
  });
}

}  // namespace latentsweep
