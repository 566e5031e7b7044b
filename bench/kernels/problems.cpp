#include "bench/kernels/problems.hpp"

#include <fmt/format.h>

#include <array>

#include "kernels/shared/names.hpp"

namespace latentsweep::bench {
namespace {

using namespace kernels;

std::string count_text(Index count, const char* noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

std::string layers_text(const MlpShape& mlp) {
  if (mlp.width == 0) return "linear";
  return fmt::format("width {}, depth {}, {}{}", mlp.width, mlp.depth, name_of(mlp.activation),
                     mlp.linear_path ? ", linear path" : "");
}

std::string text_of(const NetworkCase& which, const std::string& trials) {
  const ContrastiveShape& shape = which.shape;
  return fmt::format("{}, {}, x {}, h {}, u {} {}, {}, {}", layers_text(shape.encoder()),
                     name_of(which.precision), shape.features, shape.latents, shape.aux,
                     shape.head == Head::softmax ? "in a softmax"
                     : shape.categorical         ? "categorical"
                                                 : "continuous",
                     count_text(which.rows, "row"), trials);
}

std::string text_of(const GplvmCase& which, const std::string& trials) {
  return fmt::format(
      "{}, {}{}{}", shape_text(which.shape), trials,
      which.patterns > 1 ? fmt::format(", {} patterns of missing cells", which.patterns) : "",
      which.singular             ? ", some singular"
      : which.split              ? ", in split precision"
      : which.hidden_columns > 0 ? ", with hidden columns"
                                 : "");
}

std::string text_of(const ProbeCase& which, const std::string& trials) {
  return fmt::format("{}, then {}, {} dimensions, {}, {}", layers_text(which.shape.inner),
                     layers_text(which.shape.outer), which.shape.dimensions(),
                     count_text(which.shape.points, "point"), trials);
}

std::string text_of(const MixtureCase& which, const std::string& trials) {
  constexpr std::array kCovariances = {"full", "tied", "diagonal", "spherical", "pooled"};
  const auto [rows, dimensions, components, covariance] = which.shape;
  return fmt::format("{}x{}, {}, {}, {}, {}", rows, dimensions, count_text(components, "component"),
                     kCovariances.at(static_cast<std::size_t>(covariance)),
                     count_text(which.starts, "start"), trials);
}

}  // namespace

std::string case_text(const AnyCase& which) {
  return std::visit([](auto& one) { return text_of(one, count_text(one.trials, "trial")); }, which);
}

std::string shape_text(const GplvmShape& shape) {
  return fmt::format("{}x{}x{}x{}", shape.rows, shape.columns, shape.latents, shape.inducing);
}

std::vector<Seed> seeds_in_turn(Index trials, Index distinct, Seed first) {
  std::vector<Seed> seeds(trials);
  for (Index k = 0; k < trials; ++k) seeds[k] = first + k % distinct;
  return seeds;
}

std::vector<PairSet> pair_sets(const Problems<NetworkCase>& problems) {
  std::vector<PairSet> pairs(problems.data.size());
  std::ranges::transform(problems.data, pairs.begin(), &RandomContrastive::pairs);
  return pairs;
}

}  // namespace latentsweep::bench
