// What the parts of latentsweep._core share. Everything here needs the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <latentsweep/options.hpp>
#include <memory>
#include <span>
#include <string>

namespace nanobind::detail {

// Unlike with nanobind's own, bytes that are not UTF-8 survive the round trip, as in file names.
template <>
struct type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle text, std::uint32_t, cleanup_list*) noexcept {
    for (const char* errors : {"surrogateescape", "backslashreplace"}) {
      const auto encoded = steal<bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", errors));
      if (encoded.is_valid()) {
        value.assign(encoded.c_str(), encoded.size());
        return true;
      }
      PyErr_Clear();
    }
    return false;
  }

  static handle from_cpp(const std::string& text, rv_policy, cleanup_list*) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  }
};

// One of the values that `_options.to_options` returns.
template <>
struct type_caster<latentsweep::Value> {
  NB_TYPE_CASTER(latentsweep::Value, const_name("Value"))

  bool from_python(handle given, std::uint32_t, cleanup_list*) {
    std::variant<bool, long long, double, std::string, std::vector<Value::Item>> plain;
    if (!try_cast(given, plain, false)) return false;
    std::visit([this](const auto& held) { value = held; }, plain);
    return true;
  }

  static handle from_cpp(const Value& given, rv_policy, cleanup_list*) {
    return (given.is_list() ? cast(given.items()) : cast(given.items().at(0))).release();
  }
};

}  // namespace nanobind::detail

namespace latentsweep::python {

namespace nb = nanobind;

// Each adds its file's part to the module.
void bind_kernels(nb::module_& module);
void bind_model(nb::module_& module);
void bind_sweeps(nb::module_& module);

// A NumPy array that owns the values.
template <class Number>
nb::object from_numbers(std::vector<Number> values, std::span<const std::size_t> shape) {
  using Values = std::vector<Number>;
  auto kept = std::make_unique<Values>(std::move(values));
  const nb::capsule owner(kept.get(), [](void* p) noexcept { delete static_cast<Values*>(p); });
  Values& owned = *kept.release();
  return nb::cast(nb::ndarray<nb::numpy, Number>(owned.data(), shape.size(), shape.data(), owner));
}

}  // namespace latentsweep::python
