// Eigen, made to stop when its task is cancelled. Nothing else may include Eigen's headers.
#pragma once

#include <string_view>
#include <type_traits>

#include "kernels/shared/cancellation.hpp"

namespace latentsweep::engine {

// A program may define Eigen's assertions, and they may throw. Those in these files come before
// every product, every panel of a large one, and every plane rotation, and in no inner loop.
consteval bool paces_eigen(std::string_view file) {
  return file.ends_with("/Product.h") || file.ends_with("/GeneralBlockPanelKernel.h") ||
         file.ends_with("/Jacobi.h");
}

}  // namespace latentsweep::engine

// NOLINTNEXTLINE(readability-identifier-naming): Eigen's name
#define eigen_assert(condition)                                     \
  (std::bool_constant<latentsweep::engine::paces_eigen(__FILE__)>() \
       ? latentsweep::kernels::stop_if_cancelled()                  \
       : void())

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
