// Sweeps, as the private functions that latentsweep/_sweeps.py wraps.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <latentsweep/sweep.hpp>

#include "host/python/call.hpp"

namespace latentsweep::python {
namespace {

using namespace nb::literals;
using std::filesystem::path;
using Tables = std::map<std::string, Table>;
using Functions = std::tuple<nb::handle, nb::handle, nb::handle>;  // an `_inputs.Functions`

std::optional<Generator> to_generator(const Functions& functions, Call& call) {
  if (std::get<0>(functions).is_none()) return std::nullopt;
  Generator generator{.draw = [draw = std::get<0>(functions), &call](auto seed, auto rows) {
    Tables drawn;
    call.relay([&] { drawn = nb::cast<Tables>(draw(seed, rows)); });
    return Sample{drawn["data"], drawn["labels"], drawn["aux"], drawn["sources"]};
  }};
  if (std::get<1>(functions).is_none()) return generator;
  generator.unmix = [unmix = std::get<1>(functions), &call](auto seed, const Table& data) {
    Table sources;
    call.relay([&] { sources = nb::cast<Table>(unmix(seed, Table(data))); });
    return sources;
  };
  return generator;
}

ClusterFunction to_cluster(const Functions& functions, Call& call) {
  if (std::get<2>(functions).is_none()) return {};
  return [cluster = std::get<2>(functions), &call](const Table& x, auto seed) {
    std::vector<std::int64_t> clusters;
    call.relay([&] { clusters = nb::cast<std::vector<std::int64_t>>(cluster(Table(x), seed)); });
    return clusters;
  };
}

// `run_sweep` or `plan_sweep`.
template <auto function>
Result use_study(std::string kind, Options options, Tables tables, const Functions& functions,
                 nb::handle listener) {
  Call call(listener);
  Sweep sweep;
  sweep.studies.push_back({std::move(kind), std::move(options), std::move(tables),
                           to_generator(functions, call), "", to_cluster(functions, call)});
  return call.run([&](const Monitor& monitor) { return function(sweep, monitor); });
}

Result resume_folder(const path& folder, const Options& options, const Functions& functions,
                     nb::handle listener) {
  Call call(listener);
  const std::optional<Generator> generator = to_generator(functions, call);
  const ClusterFunction cluster = to_cluster(functions, call);
  return call.run(
      [&](const Monitor& monitor) { return resume(folder, options, monitor, generator, cluster); });
}

Result report_folder(const path& folder, const Options& options, const Functions& functions,
                     nb::handle listener) {
  Call call(listener);
  const std::optional<Generator> generator = to_generator(functions, call);
  return call.run(
      [&](const Monitor& monitor) { return report(folder, options, monitor, generator); });
}

// A struct of plain fields crosses as a SimpleNamespace of its name, which prints and pickles.
nb::object record(const char* name, auto... fields) {
  return nb::module_::import_("latentsweep._core").attr(name)(std::move(fields)...);
}

nb::object from_status(const Status& status) {
  return record("Status", "sweep"_a = status.sweep, "trials"_a = status.trials,
                "done"_a = status.done, "running"_a = status.running, "failed"_a = status.failed,
                "left"_a = status.left);
}

nb::object estimate_of(const Result& result) {
  const std::optional<Estimate>& estimate = result.estimate;
  if (!estimate) return nb::none();
  return record("Estimate", "trials_to_run"_a = result.trials_to_run,
                "host_bytes"_a = estimate->host_bytes, "gpu_bytes"_a = estimate->gpu_bytes,
                "seconds"_a = estimate->seconds);
}

nb::list studies_of(const Result& result) {
  nb::list studies;
  for (const StudyResult& study : result.studies) {
    nb::list curves;
    for (const Curve& curve : study.curves) {
      curves.append(
          record("Curve", "axis"_a = curve.axis, "score"_a = curve.score, "title"_a = curve.title,
                 "axis_label"_a = curve.axis_label, "score_label"_a = curve.score_label,
                 "logarithmic_axis"_a = curve.logarithmic_axis, "references"_a = curve.references));
    }
    studies.append(record(
        "StudyResult", "name"_a = study.name, "axes"_a = study.axes, "tables"_a = study.tables,
        "recommended"_a = study.recommended, "summary"_a = study.summary, "notes"_a = study.notes,
        "conclusion"_a = study.conclusion, "failed"_a = study.failed,
        "not_converged"_a = study.not_converged, "curves"_a = curves, "sweep"_a = study.sweep,
        "answer"_a = study.answer, "figures"_a = study.figures));
  }
  return studies;
}

}  // namespace

void bind_sweeps(nb::module_& module) {
  const nb::object base = nb::module_::import_("types").attr("SimpleNamespace");
  for (const char* name : {"Status", "Estimate", "Curve", "StudyResult"}) {
    module.attr(name) = base.type()(name, nb::make_tuple(base), nb::dict());
    module.attr(name).attr("__module__") = module.attr("__name__");
  }
  nb::class_<Result>(module, "Result")
      .def_ro("folder", &Result::folder)
      .def_prop_ro("status", [](const Result& result) { return from_status(result.status); })
      .def_prop_ro("studies", studies_of)
      .def_prop_ro("estimate", estimate_of)
      .def("table", without_gil<Result, std::string, std::string>(&Result::table));
  module.def("run_sweep", use_study<run_sweep>);
  module.def("plan_sweep", use_study<plan_sweep>);
  module.def("resume", resume_folder);
  module.def("report", report_folder);
  module.def("load", without_gil<path>(load));
  module.def("status", [](const path& folder, const Options& options) {
    return from_status(without_gil<path, Options>(read_status)(folder, options));
  });
}

}  // namespace latentsweep::python
