#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include <latentsweep/model.hpp>

#include "host/python/bindings.hpp"
#include "host/python/convert.hpp"

namespace latentsweep::python {
namespace {

Model fit(nb::handle kind, nb::handle options, const nb::dict& tables, nb::handle listener) {
  Study study{to_text(kind), to_options(options)};
  study.tables = to_tables(tables);
  return interruptible([&](const Monitor& monitor) { return Model::fit(study, monitor); },
                       listener);
}

Model from_sweep(nb::handle folder, nb::handle trial, nb::handle study, nb::handle sweep) {
  return interruptible([folder = to_text(folder), trial = to_text(trial), study = to_text(study),
                        sweep = to_text(sweep)](const Monitor&) {
    return Model::from_sweep(folder, trial, study, sweep);
  });
}

template <class Rows>
nb::object transform(const Model& model, const Rows& rows, const Options& options) {
  return from_table(interruptible(
      [&](const Monitor& monitor) { return model.transform(rows, options, monitor); }));
}

nb::dict options_of(const Model& model) {
  const auto as_object = []<class T>(const T& item) -> nb::object {
    if constexpr (std::is_same_v<T, std::string>) {
      return from_text(item);
    } else {
      return nb::cast(item);
    }
  };
  nb::dict options;
  for (const auto& [key, value] : model.options()) {
    nb::list items;
    for (const Value::Item& item : value.items()) items.append(std::visit(as_object, item));
    options[key.c_str()] = value.is_list() ? nb::object(items) : nb::object(items[0]);
  }
  return options;
}

nb::dict arrays_of(const Model& model) {
  nb::dict arrays;
  for (auto& [name, array] : model.arrays()) {
    nb::ndarray<nb::numpy, double> view(array.values.data(), array.shape.size(),
                                        array.shape.data());
    arrays[from_text(name)] = view.cast(nb::rv_policy::copy);
  }
  return arrays;
}

nb::bytes get_state(const Model& model) {
  const std::string bytes = interruptible([&](const Monitor&) { return model.to_bytes(); });
  return nb::bytes(bytes.data(), bytes.size());
}

void set_state(Model* model, const nb::bytes& state) {
  const std::string_view bytes(state.c_str(), state.size());
  new (model) Model(interruptible([&](const Monitor&) { return Model::from_bytes(bytes); }));
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("fit", &fit)
      .def_static("from_sweep", &from_sweep)
      .def("transform",
           [](const Model& model, nb::handle rows, nb::handle options) {
             return transform(model, to_table(rows), to_options(options));
           })
      .def("transform_file",
           [](const Model& model, nb::handle file, nb::handle options) {
             return transform(model, std::filesystem::path(to_text(file)), to_options(options));
           })
      .def("kind", &Model::kind)
      .def("options", &options_of)
      .def("features", [](const Model& model) { return from_texts(model.features()); })
      .def("scores", &Model::scores)
      .def("arrays", &arrays_of)
      .def("device", [](const Model& model) { return from_text(model.device()); })
      .def("warning", [](const Model& model) { return from_text(model.warning()); })
      .def("__getstate__", &get_state)
      .def("__setstate__", &set_state);
}

}  // namespace latentsweep::python
