#include "engine/noise/generators.hpp"

namespace latentsweep::engine {
namespace {

constexpr std::int32_t kRingClusters = 6;
constexpr double kClusterDeviation = 0.14;  // neighbouring centres are 1 apart
constexpr double kMeasurementNoise = 0.1;
constexpr double kFullTurn = 2 * std::numbers::pi;

}  // namespace

Observed generate_clusters(Index rows, TrialId trial) {
  // Each column is a saturating response along its own direction of the plane.
  RandomStream shape(trial, Purpose::mixing);
  Matrix responses(kClusterColumns, 3);
  for (Index j = 0; j < kClusterColumns; ++j) {
    const double angle = kFullTurn * (j + shape.uniform()) / kClusterColumns;
    responses(j, 0) = std::cos(angle);
    responses(j, 1) = std::sin(angle);
    responses(j, 2) = shape.uniform(-0.5, 0.5);
  }

  Labels labels;
  for (int name = 1; name <= kRingClusters; ++name) labels.names.push_back(std::to_string(name));
  RandomStream random(trial, Purpose::training_data);
  Matrix x(rows, kClusterColumns);
  for (Index i = 0; i < rows; ++i) {
    labels.classes.push_back(static_cast<std::int32_t>(i % kRingClusters));
    const double angle = kFullTurn * labels.classes.back() / kRingClusters;
    const double point[] = {std::cos(angle) + kClusterDeviation * random.normal(),
                            std::sin(angle) + kClusterDeviation * random.normal(), 1};
    for (Index j = 0; j < kClusterColumns; ++j) {
      x(i, j) = std::tanh(dot(responses.row(j), point)) + kMeasurementNoise * random.normal();
    }
  }
  return {normalised(std::move(x)), std::move(labels)};
}

}  // namespace latentsweep::engine
