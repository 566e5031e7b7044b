#pragma once

#include <cstdint>
#include <span>

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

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

}  // namespace latentsweep::engine
