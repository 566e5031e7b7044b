#include "host/selftest/case_text.hpp"

#include <fmt/format.h>

#include "host/text/numbers.hpp"
#include "kernels/shared/names.hpp"

namespace latentsweep::host {
namespace {

using namespace kernels;

std::string layers_text(const MlpShape& mlp) {
  return fmt::format("width {}, depth {}, {}", mlp.width, mlp.depth, name_of(mlp.activation));
}

}  // namespace

std::string shape_text(const GplvmShape& shape) {
  return fmt::format("{}x{}x{}x{}", shape.rows, shape.columns, shape.latents, shape.inducing);
}

std::string case_text(const NetworkCase& which) {
  const ContrastiveShape& shape = which.shape;
  return fmt::format("{}, {}, x {}, h {}, u {} {}, {}, {}", layers_text(shape.encoder()),
                     name_of(which.precision), shape.features, shape.latents, shape.aux,
                     shape.categorical ? "categorical" : "continuous", counted(which.rows, "row"),
                     counted(which.trials, "trial"));
}

std::string case_text(const GplvmCase& which) {
  return fmt::format(
      "{}, {}{}{}", shape_text(which.shape), counted(which.trials, "trial"),
      which.patterns > 1 ? fmt::format(", {} patterns of missing cells", which.patterns) : "",
      which.singular ? ", some singular" : "");
}

std::string case_text(const ProbeCase& which) {
  return fmt::format("{}, then {}, {} dimensions, {}, {}", layers_text(which.shape.inner),
                     layers_text(which.shape.outer), which.shape.dimensions(),
                     counted(which.shape.points, "point"), counted(which.trials, "trial"));
}

std::string case_text(const MixtureCase& which) {
  constexpr const char* kCovariances[] = {"full", "tied", "diagonal", "spherical"};
  const auto [rows, dimensions, components, covariance] = which.shape;
  return fmt::format("{}x{}, {}, {}, {}, {}", rows, dimensions, counted(components, "component"),
                     kCovariances[static_cast<int>(covariance)], counted(which.starts, "start"),
                     counted(which.trials, "trial"));
}

}  // namespace latentsweep::host
