// Each file here adds its part of latentsweep._core with one function, which module.cpp calls.
#pragma once

#include "host/python/call.hpp"

namespace latentsweep::python {

void bind_kernels(nb::module_& module);
void bind_model(nb::module_& module);
void bind_sweeps(nb::module_& module);

}  // namespace latentsweep::python
