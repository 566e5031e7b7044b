// The module, with what all its parts share: errors and tables.
#include <latentsweep/sweep.hpp>

#include "host/python/bindings.hpp"

namespace latentsweep::python {
namespace {

template <class Thrown>
void translate(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Thrown& error) {
    const nb::object text = nb::bytes(error.what()).attr("decode")("utf-8", "backslashreplace");
    PyErr_SetObject(static_cast<PyObject*>(type), text.ptr());
  }
}

template <class T>
using Vector = nb::ndarray<nb::numpy, const T, nb::ndim<1>, nb::c_contig>;

template <class T>
std::vector<T> copied(const Vector<T>& cells) {
  return {cells.data(), cells.data() + cells.size()};
}

void bind_table(nb::module_& module) {
  using Numbers = Vector<double>;
  using Texts = std::vector<std::string>;
  nb::class_<Column>(module, "Column")
      .def("__init__",
           [](Column* column, const std::string& name, const Numbers& cells) {
             new (column) Column{name, copied(cells)};
           })
      .def("__init__",
           [](Column* column, const std::string& name, Texts cells) {
             new (column) Column{name, {}, std::move(cells)};
           })
      .def_rw("name", &Column::name)
      .def_prop_ro("numbers",
                   [](const Column& c) { return Numbers(c.numbers.data(), {c.numbers.size()}); })
      .def_ro("texts", &Column::texts)
      .def_ro("whole", &Column::whole);
  nb::class_<Table>(module, "Table")
      .def(nb::init<std::vector<Column>, Texts>())
      .def("set_sparse",
           [](Table& table, Texts names, const Vector<std::int64_t>& starts,
              const Vector<std::int32_t>& places, const Numbers& values, bool is_layer) {
             table.sparse = std::make_shared<const SparseFeatures>(SparseFeatures{
                 std::move(names), copied(starts), copied(places), copied(values), is_layer});
           })
      .def_ro("columns", &Table::columns)
      .def_rw("row_names", &Table::row_names)
      .def("rows", &Table::rows);
}

}  // namespace
}  // namespace latentsweep::python

NB_MODULE(_core, module) {
  using namespace latentsweep::python;
  // The last is tried first.
  nb::register_exception_translator(translate<latentsweep::Error>, PyExc_RuntimeError);
  nb::register_exception_translator(translate<latentsweep::InputError>, PyExc_ValueError);
  nb::register_exception_translator(translate<latentsweep::UnknownOption>, PyExc_TypeError);
  bind_table(module);
  bind_kernels(module);
  bind_model(module);
  bind_sweeps(module);
  module.def("version", &latentsweep::version);
}
