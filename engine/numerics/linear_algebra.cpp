#include "engine/numerics/linear_algebra.hpp"

#include <algorithm>

#include "engine/numerics/eigen.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kLongSide = 256;  // above this a full eigendecomposition is worth avoiding
constexpr Index kPieceOperations = Index{1} << 28;  // about a tenth of a second
constexpr Index kOversampling = 10;
constexpr int kSubspaceIterations = 6;

// Eigen stores by columns, so it sees each of our matrices transposed.
template <class Ours>
auto rows_of(Ours& x, Index first, Index count) {
  using Theirs = std::conditional_t<std::is_const_v<Ours>, const Eigen::MatrixXd, Eigen::MatrixXd>;
  return Eigen::Map<Theirs>(x.values.data() + first * x.columns, x.columns, count);
}

auto flipped(auto& x) {
  return rows_of(x, 0, x.rows);
}

// Calls body(first, count) for runs of rows, each of which takes `operations`. Results depend on
// these cuts in their last bits.
template <class Body>
void in_pieces(Index rows, Index operations, const Body& body) {
  constexpr Index kLeastRows = 32;  // with fewer, Eigen would mostly be copying the other factor
  const Index piece = std::max(kLeastRows, kPieceOperations / std::max<Index>(operations, 1));
  for (Index first = 0; first < rows; first += piece) body(first, std::min(piece, rows - first));
}

Spectrum leading(Spectrum spectrum, Index count, double tolerance) {
  std::vector<double>& values = spectrum.values;
  Index kept = 0;
  while (kept < std::min(count, std::ssize(values)) && values[kept] > tolerance * values[0]) ++kept;
  values.resize(kept);
  spectrum.vectors = select_columns(spectrum.vectors, indices_below(kept));
  return spectrum;
}

// An orthonormal basis that nearly holds the leading axes (Halko, Martinsson and Tropp, 2011).
Matrix leading_subspace(const Matrix& x, Index size) {
  RandomStream random({}, Purpose::sketch);
  Matrix basis = normal_matrix(x.columns, size, random);
  for (int iteration = 0; iteration < kSubspaceIterations; ++iteration) {
    basis = orthonormalised(transposed_product(x, orthonormalised(product(x, basis))));
  }
  return basis;
}

}  // namespace

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix result(a.rows, b.columns);
  in_pieces(a.rows, a.columns * b.columns, [&](Index first, Index count) {
    rows_of(result, first, count).noalias() = flipped(b) * rows_of(a, first, count);
  });
  return result;
}

Matrix transposed_product(const Matrix& a, const Matrix& b) {
  Matrix result(a.columns, b.columns);
  in_pieces(a.rows, a.columns * b.columns, [&](Index first, Index count) {
    flipped(result).noalias() += rows_of(b, first, count) * rows_of(a, first, count).transpose();
  });
  return result;
}

Matrix orthonormalised(const Matrix& a) {
  const Eigen::HouseholderQR<Eigen::MatrixXd> qr(Eigen::MatrixXd(flipped(a).transpose()));
  Eigen::MatrixXd q = Eigen::MatrixXd::Identity(a.rows, a.columns);
  q.applyOnTheLeft(qr.householderQ());
  Matrix result(a.rows, a.columns);
  for_each_cell(
      a, [&](Index i, Index j) { result(i, j) = qr.matrixQR()(j, j) < 0 ? -q(i, j) : q(i, j); });
  return result;
}

// Through the normal equations, which spares compiling another of Eigen's solvers.
Matrix inverse(const Matrix& a) {
  const Spectrum squares = symmetric_spectrum(transposed_product(a, a));
  Matrix whitening = squares.vectors;
  multiply_columns(whitening, inverse_deviations(squares.values));
  return product(whitening, transposed(product(a, whitening)));
}

Spectrum symmetric_spectrum(const Matrix& a) {
  const Index size = a.rows;
  Spectrum spectrum{std::vector<double>(size), Matrix(size, size)};
  if (size == 0) return spectrum;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(flipped(a));
  for (Index j = 0; j < size; ++j) {
    const Index source = size - 1 - j;
    spectrum.values[j] = solver.eigenvalues()[source];
    // The largest entry is made positive, so that the data's units cannot flip an axis.
    const double* vector = &solver.eigenvectors().coeffRef(0, source);
    const auto [low, high] = std::minmax_element(vector, vector + size);
    const double sign = -*low > *high ? -1 : 1;
    for (Index i = 0; i < size; ++i) spectrum.vectors(i, j) = sign * vector[i];
  }
  return spectrum;
}

// No eigenvalue exceeds the largest absolute sum of a row, and Cholesky's factorisation succeeds
// only where all are positive.
bool has_full_rank(const Matrix& x, double tolerance) {
  if (x.rows <= x.columns) return false;
  Matrix squares = transposed_product(x, x);
  const double largest = flipped(squares).cwiseAbs().colwise().sum().maxCoeff();
  for (Index j = 0; j < x.columns; ++j) squares(j, j) -= tolerance * largest;
  return Eigen::LLT<Eigen::MatrixXd>(flipped(squares)).info() == Eigen::Success;
}

Spectrum principal_axes(const Matrix& x, Index count, double tolerance) {
  const auto of_columns = [&](const Matrix& data) {
    return leading(symmetric_spectrum(transposed_product(data, data)), count, tolerance);
  };
  const Index short_side = std::min(x.rows, x.columns);
  Spectrum axes;
  if (short_side > kLongSide && 4 * (count + kOversampling) < short_side) {
    const Matrix basis = leading_subspace(x, count + kOversampling);
    axes = of_columns(product(x, basis));
    axes.vectors = product(basis, axes.vectors);
  } else if (x.columns <= x.rows) {
    axes = of_columns(x);
  } else {
    // x xᵀ u = λu makes xᵀu/√λ a unit eigenvector of xᵀx.
    axes = of_columns(transposed(x));
    axes.vectors = transposed_product(x, axes.vectors);
    multiply_columns(axes.vectors, inverse_deviations(axes.values));
  }
  for (double& value : axes.values) value /= x.rows;
  return axes;
}

}  // namespace latentsweep::engine
