#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include <latentsweep/metrics.hpp>

#include "engine/numerics/metrics.hpp"
#include "host/api/kernel_call.hpp"
#include "host/text/words.hpp"

namespace latentsweep {
namespace {

// The search for each point costs the square of this.
constexpr Index kMostNeighbours = 256;
constexpr Index kMostLabelPairs = 25'000'000;

void check_paired(const char* first, Index first_size, const char* second, Index second_size) {
  if (first_size == second_size && first_size > 0) return;
  throw InputError(fmt::format("{} has {}, and {} has {}.", first,
                               host::counted(first_size, "value"), second, second_size),
                   "Give both a value for each row, and at least one row.");
}

// Scaled by a power of two, which changes no z-score, so that no square overflows or vanishes.
std::vector<double> checked_variable(const char* name, std::span<const double> given) {
  std::vector<double> values(given.begin(), given.end());
  api::check_values<double>(name, values, {values.size()});
  const auto [low, high] = std::ranges::minmax(values);
  int exponent = 0;
  std::frexp(std::max(-low, high), &exponent);
  for (Index i = 0; i < std::ssize(values); ++i) {
    kernels::stop_if_cancelled_every(4096, i);
    values[i] = std::ldexp(values[i], -exponent);
  }
  return values;
}

struct LabelCodes {
  std::vector<std::int32_t> codes;  // from 0
  Index count = 0;
};

LabelCodes label_codes(std::span<const int> labels) {
  std::unordered_map<int, std::int32_t> code_of;
  std::vector<std::int32_t> codes;
  codes.reserve(labels.size());
  for (const int label : labels) {
    kernels::stop_if_cancelled_every(4096, std::ssize(codes));
    codes.push_back(code_of.try_emplace(label, code_of.size()).first->second);
  }
  return {std::move(codes), std::ssize(code_of)};
}

}  // namespace

double mutual_information(std::span<const double> a, std::span<const double> b, std::int64_t k,
                          const Monitor& monitor) {
  double information = 0;
  api::run_call(monitor, [&] {
    check_paired("a", std::ssize(a), "b", std::ssize(b));
    const std::vector<double> first = checked_variable("a", a);
    const std::vector<double> second = checked_variable("b", b);
    if (k < 1 || k > kMostNeighbours || k >= std::ssize(a)) {
      throw InputError(
          fmt::format("k is {}, and a and b have {}.", k, host::counted(std::ssize(a), "value")),
          fmt::format("Give a k from 1 to {}, and more values than k.", kMostNeighbours));
    }
    information = engine::mutual_information(first, second, k, {{}, engine::Purpose::tie_breaking});
  });
  return information;
}

double misclustering_rate(std::span<const int> classes, std::span<const int> clusters,
                          const Monitor& monitor) {
  double rate = 0;
  api::run_call(monitor, [&] {
    check_paired("classes", std::ssize(classes), "clusters", std::ssize(clusters));
    const LabelCodes truth = label_codes(classes);
    const LabelCodes found = label_codes(clusters);
    if (truth.count > kMostLabelPairs / found.count) {
      throw InputError(
          fmt::format("classes has {} and clusters has {}, and the limit is {} of them.",
                      host::counted(truth.count, "distinct label"), found.count,
                      host::counted(kMostLabelPairs, "pair")),
          "Give labels, not continuous values or the rows' names.");
    }
    rate = engine::compare_partitions(truth.codes, found.codes).p_false;
  });
  return rate;
}

}  // namespace latentsweep
