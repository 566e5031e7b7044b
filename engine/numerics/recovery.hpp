// How well learnt components recover the true sources.
#pragma once

#include <span>

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

inline constexpr Index kInformationNeighbours = 5;

// The first estimator of Kraskov, Stögbauer and Grassberger (2004) on z-scored values, in nats and
// never below 0. Ties are broken by jitter, and a constant input gives 0. There are more values
// than neighbours.
double mutual_information(std::span<const double> a, std::span<const double> b, Index neighbours,
                          RandomStream jitter);

// The most that the estimator can give: ψ(rows) − ψ(neighbours).
double information_ceiling(Index rows, Index neighbours);

// Both are means over a one-to-one matching of components to sources.
struct Recovery {
  double mi = 0;
  double mcc = 0;  // absolute Spearman correlation
};

// The matrices have the same rows. Where one has more columns, its worst matches are left out.
Recovery score_recovery(const Matrix& components, const Matrix& sources, RandomStream jitter);

// The `mcc` of each pair of these sets of components, which are on the same rows.
Matrix matched_correlations(std::span<const Matrix> sets);

}  // namespace latentsweep::engine
