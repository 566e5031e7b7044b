#include "engine/numerics/random.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/shared/cancellation.hpp"

namespace latentsweep::engine {
namespace {

// The last word of a counter, which keeps a stream's draws apart from the keys derived from it.
enum class Use : std::uint8_t { draw, purpose, branch };

kernels::PhiloxKey halves(std::uint64_t number) {
  return {static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32)};
}

kernels::PhiloxBlock block_at(kernels::PhiloxKey key, std::uint64_t index, Use use,
                              std::uint32_t tag = 0) {
  const auto [low, high] = halves(index);
  return kernels::philox(key, {low, high, tag, static_cast<std::uint32_t>(use)});
}

kernels::PhiloxKey as_key(kernels::PhiloxBlock block) {
  return {block.a, block.b};
}

}  // namespace

RandomStream::RandomStream(TrialId trial, Purpose purpose)
    : key_(as_key(block_at(halves(trial.seed), trial.trial, Use::purpose,
                           static_cast<std::uint32_t>(purpose)))) {}

RandomStream RandomStream::branch(Index index) const {
  return RandomStream(as_key(block_at(key_, index, Use::branch)));
}

std::uint32_t RandomStream::word() {
  if (words_drawn_ % 4 == 0) {
    kernels::stop_if_cancelled_every(1 << 16, static_cast<Index>(words_drawn_ + 4));
    const auto [a, b, c, d] = block_at(key_, words_drawn_ / 4, Use::draw);
    block_ = {a, b, c, d};
  }
  return block_[words_drawn_++ % 4];
}

double RandomStream::uniform() {
  return (word() + 0.5) * 0x1p-32;
}

// Marsaglia's polar method, which gives two at a time.
double RandomStream::normal() {
  if (spare_normal_) {
    const double spare = *spare_normal_;
    spare_normal_.reset();
    return spare;
  }
  while (true) {
    const double a = uniform(-1, 1);
    const double b = uniform(-1, 1);
    const double squared = a * a + b * b;
    if (squared >= 1) continue;
    const double factor = std::sqrt(-2 * std::log(squared) / squared);
    spare_normal_ = b * factor;
    return a * factor;
  }
}

double RandomStream::laplace() {
  const double draw = uniform(-1, 1);
  return std::copysign(std::log(std::abs(draw)), draw);
}

Index RandomStream::below(Index count) {
  return kernels::below(word(), static_cast<std::int32_t>(count));
}

std::vector<Index> RandomStream::permutation(Index count) {
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (Index left = count; left > 1; --left) std::swap(order[left - 1], order[below(left)]);
  return order;
}

}  // namespace latentsweep::engine
