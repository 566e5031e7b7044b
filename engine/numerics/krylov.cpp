#include "engine/numerics/krylov.hpp"

#include <cmath>

namespace latentsweep::engine {
namespace {

constexpr Index kLeastBlocks = 4;
constexpr Index kMostFurtherBlocks = 12;
constexpr double kSettledGain = 0.01;  // of a variance, in one step
// Keeps a block's rank full where the table's is used up.
constexpr double kKrylovJitter = 1e-10;

// An orthonormal basis, a block at a time, with xᵀx within it.
class KrylovSpace {
 public:
  KrylovSpace(Index columns, const GramProduct& gram) : gram_(gram), basis_(0, columns) {}

  Index size() const { return basis_.rows; }

  // Takes its first `count` columns, and returns xᵀx times it.
  Matrix add(const Matrix& block, Index count) {
    Matrix image = gram_(block);
    const Index before = size();
    const Matrix turned = transposed(block);
    basis_.values.insert(basis_.values.end(), turned.values.begin(),
                         turned.values.begin() + count * basis_.columns);
    basis_.rows += count;
    const Matrix added = product(basis_, image);
    Matrix within(size(), size());
    for_each_cell(within, [&](Index i, Index j) {
      const auto [low, high] = std::minmax(i, j);
      within(i, j) = high < before ? within_(i, j) : added(low, high - before);
    });
    within_ = std::move(within);
    return image;
  }

  // Twice, since once leaves rounding error along the basis.
  Matrix beyond(Matrix block) const {
    for (int pass = 0; pass < 2; ++pass) {
      const Matrix along = transposed_product(basis_, product(basis_, block));
      for (std::size_t k = 0; k < block.values.size(); ++k) block.values[k] -= along.values[k];
      if (pass == 0) block = orthonormalised(block);
    }
    return block;
  }

  Spectrum spectrum() const { return symmetric_spectrum(within_); }

  Matrix axes(const Spectrum& found, Index count, double tolerance) const {
    Matrix weights(size(), count);
    for_each_cell(weights, [&](Index i, Index j) {
      if (j < size() && found.values[j] > tolerance * std::abs(found.values[0]))
        weights(i, j) = found.vectors(i, j);
    });
    return transposed_product(basis_, weights);
  }

 private:
  const GramProduct& gram_;
  Matrix basis_;  // one in each row
  Matrix within_;
};

bool has_settled(const Spectrum& before, const Spectrum& now, Index count, double tolerance) {
  for (Index j = 0; j < std::min(count, kKrylovWidth); ++j) {
    if (now.values[j] - before.values[j] > kSettledGain * now.values[j] + tolerance * now.values[0])
      return false;
  }
  return true;
}

}  // namespace

Matrix leading_axes(Index columns, const GramProduct& gram, Index count, double tolerance) {
  const Index least = std::max(kLeastBlocks * kKrylovWidth, 2 * count);
  const Index most = least + kMostFurtherBlocks * kKrylovWidth;
  KrylovSpace space(columns, gram);
  if (columns <= most + kKrylovWidth) {  // the whole space costs little more
    while (space.size() < columns) {
      const Index added = std::min(kKrylovWidth, columns - space.size());
      Matrix block(columns, kKrylovWidth);
      for (Index j = 0; j < added; ++j) block(space.size() + j, j) = 1;
      space.add(block, added);
    }
    return space.axes(space.spectrum(), count, tolerance);
  }
  RandomStream random({}, Purpose::sketch);
  Matrix block = orthonormalised(normal_matrix(columns, kKrylovWidth, random));
  Spectrum before;
  while (true) {
    block = space.add(block, kKrylovWidth);
    if (space.size() >= least) {
      Spectrum now = space.spectrum();
      if (space.size() >= most ||
          (!before.values.empty() && has_settled(before, now, count, tolerance)))
        return space.axes(now, count, tolerance);
      before = std::move(now);
    }
    const double typical = std::sqrt(dot(block.values, block.values) / std::ssize(block.values));
    for (double& value : block.values)
      value += (typical > 0 ? kKrylovJitter * typical : 1) * random.uniform(-1, 1);
    block = space.beyond(std::move(block));
  }
}

}  // namespace latentsweep::engine
