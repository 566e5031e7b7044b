// What the studies score with: matchings, neighbours, classifiers and the recovery of sources.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

// Each row's column in the one-to-one matching with the largest total gain, by the Hungarian
// algorithm. The gains are finite, and there are no more rows than columns.
std::vector<Index> best_assignment(const Matrix& gains);

// That matching's total, for a matrix of any shape.
double best_total(const Matrix& gains);

// How far a clustering agrees with the classes.
struct Agreement {
  double p_false = 0;  // the share of rows wrong under the best one-to-one matching
  double ari = 0;      // Hubert and Arabie's adjusted Rand index
  double nmi = 0;      // mutual information over the mean of the two entropies
};

// Both give each row a number from 0.
Agreement compare_partitions(std::span<const std::int32_t> classes,
                             std::span<const std::int32_t> clusters);

// Under the matching behind `p_false`, how many rows of class i lie in the cluster of class j. One
// more column counts the rows in clusters that no class was matched with.
Matrix confusion_table(std::span<const std::int32_t> classes, Index class_count,
                       std::span<const std::int32_t> clusters);

// For each query in turn, the `count` rows of `points` nearest to it in the Euclidean norm, nearest
// first. There are at least that many points.
std::vector<Index> nearest_rows(const Matrix& points, const Matrix& queries, Index count);

// An exact search in ten dimensions is far from linear in the rows. From this many on, a scalable
// one may take a row that is up to twice as far as the right one.
inline constexpr Index kMostExactlySearchedRows = 5000;
enum class Search { exact, scalable };

// The same for the points themselves, each with itself left out.
std::vector<Index> nearest_other_rows(const Matrix& points, Index count = 1,
                                      Search search = Search::exact);

inline constexpr Index kVotingNeighbours = 15;

// The shares of held-out rows classified wrongly, as scikit-learn's LinearSVC, LogisticRegression
// and KNeighborsClassifier(15) define the classifiers.
struct ClassifierErrors {
  double svm = 0;
  double logistic = 0;
  double knn = 0;
};

// Features are z-scored by the training rows. A class that those lack is never predicted.
ClassifierErrors classifier_errors(Matrix training, std::span<const std::int32_t> training_classes,
                                   Matrix held_out, std::span<const std::int32_t> held_out_classes);

inline constexpr Index kInformationNeighbours = 5;

// The first estimator of Kraskov, Stögbauer and Grassberger (2004) on z-scored values, in nats and
// never below 0. Ties are broken by jitter, and a constant input gives 0. There are more values
// than neighbours.
double mutual_information(std::span<const double> a, std::span<const double> b, Index neighbours,
                          RandomStream jitter);

// The most that the estimator can give: ψ(rows) − ψ(neighbours).
double information_ceiling(Index rows, Index neighbours);

// How well learnt components recover the true sources. All are means over a one-to-one matching of
// components to sources.
struct Recovery {
  double mi = 0;
  double mcc = 0;  // absolute Spearman correlation
  // That of |source|, with the better of a component and its distance from its median.
  double mcc_abs = 0;
};

// The matrices have the same rows. Where one has more columns, its worst matches are left out.
Recovery score_recovery(const Matrix& components, const Matrix& sources, RandomStream jitter);

// Whether some combination of the standardised components, or of their ranks, hardly varies. For
// two that is a correlation above 0.99.
bool are_redundant(const Matrix& components);

// The `mcc` of each pair of these sets of components, which are on the same rows.
Matrix matched_correlations(std::span<const Matrix> sets);

// Means over trials, and how sure they are.
struct Estimate {
  struct Spread {
    double sd = 0;   // with n − 1
    double low = 0;  // Student's interval for the mean
    double high = 0;
  };
  double mean = 0;
  std::optional<Spread> spread;  // absent for a single value
};

double student_quantile(double freedom, double share);

// Absent where there are no values. The interval is two-sided.
std::optional<Estimate> estimate(std::span<const double> values, double confidence = 0.95);

}  // namespace latentsweep::engine
