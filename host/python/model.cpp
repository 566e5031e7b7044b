#include <nanobind/stl/filesystem.h>

#include <latentsweep/model.hpp>

#include "host/python/call.hpp"

namespace latentsweep::python {
namespace {

Model fit_model(std::string kind, Options options, std::map<std::string, Table> tables,
                nb::handle listener) {
  const Study study{std::move(kind), std::move(options), std::move(tables)};
  return interruptible([&](const Monitor& monitor) { return Model::fit(study, monitor); },
                       listener);
}

template <class Rows>
Table transform(const Model& model, const Rows& rows, const Options& options) {
  return interruptible(
      [&](const Monitor& monitor) { return model.transform(rows, options, monitor); });
}

nb::dict arrays_of(const Model& model) {
  nb::dict arrays;
  for (auto& [name, array] : model.arrays())
    arrays[nb::cast(name)] = from_numbers(std::move(array.values), array.shape);
  return arrays;
}

nb::bytes get_state(const Model& model) {
  const std::string bytes = without_gil<Model>(&Model::to_bytes)(model);
  return nb::bytes(bytes.data(), bytes.size());
}

void set_state(Model* model, const nb::bytes& state) {
  const std::string_view bytes(state.c_str(), state.size());
  new (model) Model(without_gil<std::string_view>(Model::from_bytes)(bytes));
}

}  // namespace

void bind_model(nb::module_& module) {
  using std::string, std::filesystem::path;
  nb::class_<Model>(module, "Model")
      .def_static("fit", &fit_model)
      .def_static("from_sweep", without_gil<path, string, string, string>(Model::from_sweep))
      .def("transform", &transform<Table>)
      .def("transform", &transform<path>)
      .def("kind", &Model::kind)
      .def("options", &Model::options)
      .def("features", &Model::features)
      .def("scores", &Model::scores)
      .def("arrays", &arrays_of)
      .def("device", &Model::device)
      .def("warning", &Model::warning)
      .def("__getstate__", &get_state)
      .def("__setstate__", &set_state);
}

}  // namespace latentsweep::python
