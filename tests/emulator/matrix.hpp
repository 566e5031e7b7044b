// What the stand-ins for cuBLAS and cuSOLVER share.
#pragma once

#include <algorithm>
#include <cstdint>

#include "tests/emulator/machine.hpp"

struct cublasContext {
  cudaStream_t stream = nullptr;
  std::size_t workspace_bytes = 0;
  bool reduces_in_float32 = false;
};

namespace latentsweep::emulator {

using Size = std::int64_t;

enum class Part { whole, lower_triangle };

// Column-major, as stored.
template <class T>
struct Matrix {
  T* data;
  Size rows;
  Size columns;
  Size leading;

  T& operator()(Size row, Size column) const { return data[column * leading + row]; }
  Size extent() const { return rows == 0 || columns == 0 ? 0 : (columns - 1) * leading + rows; }
  bool well_formed() const {
    return rows >= 0 && columns >= 0 && leading >= std::max<Size>(1, rows);
  }
  Matrix at(T* first) const { return {first, rows, columns, leading}; }

  // A library's writes mark nothing, as under an initcheck that is filtered to our kernels.
  void note_read(Part part = Part::whole) const {
    for (Size j = 0; j < columns; ++j) {
      const Size top = part == Part::whole ? 0 : j;
      emulator::note_read(data + j * leading + top, (rows - top) * sizeof(T), "a library");
    }
  }

  void require_device() const {
    if (!on_device(data, extent() * sizeof(T))) throw Fault("a matrix is not in device memory");
  }
};

}  // namespace latentsweep::emulator
