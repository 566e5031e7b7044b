#include "engine/noise/count_table.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "engine/noise/thinning.hpp"
#include "engine/numerics/krylov.hpp"

namespace latentsweep::engine {
namespace {

// One row at a time, thinned and normalised. It remembers what a cell kept in one byte, where a
// thinned copy of the table would take twelve.
class RowReader {
 public:
  RowReader(const SparseMatrix& x, Normalization method, double depth = 1, TrialId trial = {})
      : x_(x), method_(method), thinned_(x.columns) {
    if (depth == 1) return;
    thinner_.emplace(trial, depth);
    drawn_.assign(x.values.size(), kToBeDrawn);
  }

  // Thins the row, and returns the total of what is left.
  double take(Index row) {
    kernels::stop_if_cancelled_every(64, row);
    const Index size = x_.first[row + 1] - x_.first[row];
    places_ = std::span(x_.places).subspan(x_.first[row], size);
    counts_ = std::span(x_.values).subspan(x_.first[row], size);
    if (!thinner_) return std::accumulate(counts_.begin(), counts_.end(), 0.0);
    Index total = 0;
    std::uint8_t* const drawn = drawn_.data() + x_.first[row];
    for (Index k = 0; k < size; ++k) {
      const Index count = drawn[k] < kToBeDrawn
                              ? drawn[k]
                              : thinner_->kept(row, places_[k], static_cast<Index>(counts_[k]));
      thinned_[k] = count;
      total += count;
    }
    // Apart, since writing a byte makes the compiler read all else again.
    std::ranges::transform(std::span(thinned_).first(size), drawn, [](double count) {
      return static_cast<std::uint8_t>(std::min<double>(count, kToBeDrawn));
    });
    counts_ = std::span(thinned_).first(size);
    return total;
  }

  // Calls body(place, value) for its cells that are not 0 and whose columns are `wanted`.
  template <class Wanted, class Body>
  void normalise(double total, const Wanted& wanted, const Body& body) {
    // A branch on which they are would be a guess, so they are marked in a word first.
    constexpr Index kAtOnce = 64;
    // Small counts make up most of a row, and a logarithm takes longer than all the rest.
    constexpr Index kKnown = 16;
    const Index size = std::ssize(counts_);
    const Index end = total > 0 ? std::min(kKnown, size) : 0;
    std::array<double, kKnown> known = {};
    for (Index count = 1; count < end; ++count)
      known[count] = normalised_count(count, total, method_);
    for (Index first = 0; first < size; first += kAtOnce) {
      std::uint64_t marks = 0;
      for (Index k = std::min(size, first + kAtOnce) - 1; k >= first; --k)
        marks = 2 * marks + (static_cast<std::uint64_t>(counts_[k] != 0) &
                             static_cast<std::uint64_t>(wanted(places_[k])));
      for (; marks != 0; marks &= marks - 1) {
        const Index k = first + std::countr_zero(marks);
        const double count = counts_[k];
        const Index whole = count > 0 && count < end ? static_cast<Index>(count) : 0;
        body(places_[k], whole == count ? known[whole] : normalised_count(count, total, method_));
      }
    }
  }

 private:
  static constexpr Index kToBeDrawn = 255;

  const SparseMatrix& x_;
  Normalization method_;
  std::optional<Thinner> thinner_;
  std::vector<std::uint8_t> drawn_;
  std::vector<double> thinned_;
  std::span<const std::int32_t> places_;
  std::span<const double> counts_;
};

struct ColumnTotals {
  std::vector<double> rows;  // each one's counts
  std::vector<bool> lost;
  Matrix means;  // of each batch
  std::vector<double> variances;
  std::vector<Index> cells;  // that are not 0
};

ColumnTotals column_totals(const Counts& counts, RowReader& reader, bool thinned) {
  constexpr double kRoundingShare = 1e-12;
  const SparseMatrix& x = *counts.x;
  const Index batches = std::max<Index>(1, std::ssize(counts.batches.names));
  ColumnTotals totals{std::vector<double>(x.rows()), std::vector<bool>(x.rows()),
                      Matrix(batches, x.columns), std::vector<double>(x.columns),
                      std::vector<Index>(x.columns)};
  std::vector<double> sizes(batches);
  for (Index i = 0; i < x.rows(); ++i) {
    const Index batch = counts.batches.classes.empty() ? 0 : counts.batches.classes[i];
    const std::span<double> sums = totals.means.row(batch);
    totals.rows[i] = reader.take(i);
    reader.normalise(
        totals.rows[i], [](Index) { return true; },
        [&](Index place, double value) {
          sums[place] += value;
          totals.variances[place] += value * value;
          ++totals.cells[place];
        });
    totals.lost[i] = thinned && totals.rows[i] == 0 && x.first[i + 1] > x.first[i];
    if (!totals.lost[i]) ++sizes[batch];
  }
  const double rows = std::max(1.0, observed_total(sizes));
  for (Index j = 0; j < x.columns; ++j) {
    double left = totals.variances[j];
    for (Index batch = 0; batch < batches; ++batch) {
      const double mean = totals.means(batch, j) /= std::max(1.0, sizes[batch]);
      left -= sizes[batch] * mean * mean;
    }
    totals.variances[j] = left > kRoundingShare * totals.variances[j] ? left / rows : 0;
  }
  return totals;
}

// Each column's place among these, or −1.
std::vector<std::int32_t> new_places(std::span<const Index> places, Index columns) {
  std::vector<std::int32_t> found(columns, -1);
  for (std::int32_t j = 0; j < std::ssize(places); ++j) found[places[j]] = j;
  return found;
}

}  // namespace

std::vector<double> column_variances(const Counts& counts) {
  RowReader reader(*counts.x, counts.normalize);
  return column_totals(counts, reader, false).variances;
}

Matrix normalised_cells(const SparseMatrix& x, Index first, Index count,
                        std::span<const Index> places, Normalization method) {
  const std::vector<std::int32_t> to = new_places(places, x.columns);
  RowReader reader(x, method);
  Matrix cells(count, std::ssize(places));
  for (Index i = 0; i < count; ++i) {
    reader.normalise(
        reader.take(first + i), [&](Index place) { return to[place] >= 0; },
        [&](Index place, double value) { cells(i, to[place]) = value; });
  }
  return cells;
}

CountTable::CountTable(const Counts& counts, double depth, TrialId trial)
    : counts_(counts), x_{counts.columns} {
  RowReader reader(*counts.x, counts.normalize, depth, trial);
  ColumnTotals totals = column_totals(counts, reader, depth < 1);
  places_ = most_variable(totals.variances, counts.columns);
  lost_ = std::move(totals.lost);
  means_ = unscaled_means_ = select_columns(totals.means, places_);
  mean_of_ = counts.batches.classes;
  mean_of_.resize(lost_.size());
  for (std::size_t i = 0; i < lost_.size(); ++i) {
    if (lost_[i]) mean_of_[i] = static_cast<std::int32_t>(means_.rows);
  }
  means_.values.resize(++means_.rows * means_.columns);
  Index cells = 0;
  for (const Index place : places_) {
    cells += totals.cells[place];
    factors_.push_back(counts.standardise ? totals.variances[place] : 1);
  }
  factors_ = inverse_deviations(std::move(factors_));
  multiply_columns(means_, factors_);

  const std::vector<std::int32_t> to = new_places(places_, counts.x->columns);
  x_.places.resize(cells);
  x_.values.resize(cells);
  Index next = 0;
  for (Index i = 0; i < counts.x->rows(); ++i) {
    reader.normalise(
        reader.take(i), [&](Index place) { return to[place] >= 0; },
        [&](Index place, double value) {
          x_.places[next] = to[place];
          x_.values[next++] = value * factors_[to[place]];
        });
    x_.first.push_back(next);
  }
  median_total_ = quantile(totals.rows, 0.5);
}

Arrays CountTable::kept() const {
  const bool batched = !counts_.batches.names.empty();
  Arrays arrays =
      kept_preprocessing(places_, counts_.x->columns,
                         {batched ? std::vector<double>() : unscaled_means_.values, factors_},
                         std::vector<double>(places_.size()));
  if (batched) keep_batches(counts_.batches.names, unscaled_means_, arrays);
  return arrays;
}

Matrix CountTable::dense() const {
  Matrix y = x_.dense();
  for_each_cell(y, [&](Index i, Index j) { y(i, j) -= means_(mean_of_[i], j); });
  return y;
}

std::vector<double> CountTable::row_squares() const {
  std::vector<double> of_means(means_.rows);
  for (Index batch = 0; batch < means_.rows; ++batch)
    of_means[batch] = dot(means_.row(batch), means_.row(batch));
  std::vector<double> squares(x_.rows());
  for (Index i = 0; i < x_.rows(); ++i) {
    kernels::stop_if_cancelled_every(256, i);
    const std::span<const double> means = means_.row(mean_of_[i]);
    double sum = of_means[mean_of_[i]];
    for (Index k = x_.first[i]; k < x_.first[i + 1]; ++k)
      sum += x_.values[k] * (x_.values[k] - 2 * means[x_.places[k]]);
    squares[i] = std::max(sum, 0.0);
  }
  return squares;
}

Matrix CountTable::times(const Matrix& axes) const {
  Matrix scores(x_.rows(), axes.columns);
  for (Index first = 0; first < axes.columns; first += kKrylovWidth) {
    const Index count = std::min(kKrylovWidth, axes.columns - first);
    Matrix block(axes.rows, kKrylovWidth);
    for (Index j = 0; j < axes.rows; ++j)
      std::ranges::copy(axes.row(j).subspan(first, count), block.row(j).begin());
    Matrix part(x_.rows(), kKrylovWidth);
    multiply(block, part.values, {});
    for (Index i = 0; i < part.rows; ++i)
      std::ranges::copy(part.row(i).first(count), &scores(i, first));
  }
  return scores;
}

// The scores add up to 0 within each batch, so the means drop out of the second product.
Matrix CountTable::gram_times(const Matrix& block) const {
  Matrix image(block.rows, kKrylovWidth);
  multiply(block, {}, image.values);
  return image;
}

void CountTable::multiply(const Matrix& block, std::span<double> scores,
                          std::span<double> image) const {
  kernels::multiply_sparse(
      {x_.first, x_.places, x_.values, block.values, product(means_, block).values, mean_of_},
      scores, image);
}

}  // namespace latentsweep::engine
