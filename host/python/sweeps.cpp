// Sweeps, as the private functions that latentsweep/_sweeps.py wraps.
#include <nanobind/stl/optional.h>

#include <latentsweep/sweep.hpp>

#include "host/python/bindings.hpp"
#include "host/python/convert.hpp"

namespace latentsweep::python {
namespace {

// `source` is None or a `_inputs.Generator`, and outlives the call.
std::optional<Generator> to_generator(nb::handle source, Call& call) {
  if (source.is_none()) return std::nullopt;
  Generator generator{.draw = [source, &call](std::uint64_t seed, std::int64_t rows) {
    Sample sample;
    call.relay([&] {
      const nb::object tables = source.attr("draw")(seed, rows);
      sample = {to_table(tables["data"]), to_table(tables["labels"]), to_table(tables["aux"]),
                to_table(tables["sources"])};
    });
    return sample;
  }};
  if (!nb::cast<bool>(source.attr("unmixes"))) return generator;
  generator.unmix = [source, &call](std::uint64_t seed, const Table& data) {
    Table sources;
    call.relay([&] { sources = to_table(source.attr("unmix")(seed, from_table(data))); });
    return sources;
  };
  return generator;
}

// From a `_inputs.Study`.
Sweep to_sweep(nb::handle given, Call& call) {
  Sweep sweep;
  Study& study = sweep.studies.emplace_back();
  study.kind = to_text(given.attr("kind"));
  study.options = to_options(given.attr("options"));
  study.tables = to_tables(given.attr("tables"));
  study.generator = to_generator(given.attr("generator"), call);
  return sweep;
}

template <class Work>
Result result_of(Call& call, Work work) {
  Result result;
  call.run([&](const Monitor& monitor) { result = work(monitor); });
  return result;
}

// `resume` or `report`.
template <auto function>
Result use_folder(nb::handle folder, nb::handle given, nb::handle source, nb::handle listener) {
  Call call(listener);
  const std::string path = to_text(folder);
  const Options options = to_options(given);
  const std::optional<Generator> generator = to_generator(source, call);
  return result_of(
      call, [&](const Monitor& monitor) { return function(path, options, monitor, generator); });
}

nb::object made(const char* type, auto... fields) {
  return nb::module_::import_("latentsweep._records").attr(type)(fields...);
}

nb::object from_status(const Status& status) {
  return made("Status", from_text(status.sweep), status.trials, status.done, status.running,
              status.failed, status.left);
}

nb::object from_curve(const Curve& curve) {
  nb::dict references;
  for (const auto& [name, label] : curve.references) references[from_text(name)] = from_text(label);
  return made("Curve", from_text(curve.axis), from_text(curve.score), from_text(curve.title),
              from_text(curve.axis_label), from_text(curve.score_label), curve.logarithmic_axis,
              references);
}

nb::list studies_of(const Result& result) {
  nb::list studies;
  for (const StudyResult& study : result.studies) {
    nb::list curves;
    for (const Curve& curve : study.curves) curves.append(from_curve(curve));
    studies.append(made("Findings", from_text(study.name), from_texts(study.axes),
                        from_texts(study.tables), from_text(study.recommended),
                        from_text(study.summary), from_texts(study.notes),
                        from_texts(study.conclusion), from_texts(study.failed),
                        from_texts(study.not_converged), curves, from_text(study.sweep)));
  }
  return studies;
}

nb::object estimate_of(const Result& result) {
  if (!result.estimate) return nb::none();
  return made("Estimate", result.trials_to_run, result.estimate->host_bytes,
              result.estimate->gpu_bytes, result.estimate->seconds);
}

void bind_result(nb::module_& module) {
  nb::class_<Result>(module, "Result")
      .def_prop_ro("folder", [](const Result& result) { return from_text(result.folder); })
      .def_prop_ro("status", [](const Result& result) { return from_status(result.status); })
      .def_prop_ro("studies", studies_of)
      .def_prop_ro("estimate", estimate_of)
      .def("table", [](const Result& result, nb::handle name, nb::handle study) {
        return from_table(interruptible([&result, table = to_text(name), of = to_text(study)](
                                            const Monitor&) { return result.table(table, of); }));
      });
}

}  // namespace

void bind_sweeps(nb::module_& module) {
  using nb::arg;
  bind_result(module);
  module.def("run_sweep", [](nb::handle study, nb::handle listener) {
    Call call(listener);
    const Sweep sweep = to_sweep(study, call);
    return result_of(call, [&](const Monitor& monitor) { return run_sweep(sweep, monitor); });
  });
  module.def("plan_sweep", [](nb::handle study, nb::handle listener) {
    Call call(listener);
    const Sweep sweep = to_sweep(study, call);
    return result_of(call, [&](const Monitor& monitor) { return plan_sweep(sweep, monitor); });
  });
  module.def("resume", use_folder<resume>, arg(), arg(), arg().none(), arg());
  module.def("report", use_folder<report>, arg(), arg(), arg().none(), arg());
  module.def("status", [](nb::handle folder, nb::handle given) {
    return from_status(interruptible([path = to_text(folder), options = to_options(given)](
                                         const Monitor&) { return read_status(path, options); }));
  });
  module.def("load", [](nb::handle folder) {
    return interruptible([path = to_text(folder)](const Monitor&) { return load(path); });
  });
}

}  // namespace latentsweep::python
