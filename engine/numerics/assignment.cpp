#include "engine/numerics/metrics.hpp"

#include <limits>

namespace latentsweep::engine {

// Rows join one at a time, each along the cheapest path that ends at a free column. Prices on rows
// and columns keep every reduced cost non-negative, so that path is found as in Dijkstra's search.
std::vector<Index> best_assignment(const Matrix& gains) {
  constexpr Index kNone = -1;
  const Index columns = gains.columns;
  std::vector<double> row_price(gains.rows);
  std::vector<double> column_price(columns);
  std::vector<Index> column_of(gains.rows, kNone);
  std::vector<Index> row_of(columns, kNone);

  for (Index newcomer = 0; newcomer < gains.rows; ++newcomer) {
    kernels::stop_if_cancelled();
    std::vector<double> distance(columns, std::numeric_limits<double>::infinity());
    std::vector<Index> reached_from(columns, kNone);
    std::vector<bool> settled(columns);
    Index nearest = kNone;
    double length = 0;
    for (Index row = newcomer; row != kNone; row = row_of[nearest]) {
      nearest = kNone;
      for (Index j = 0; j < columns; ++j) {
        if (settled[j]) continue;
        const double through = length - gains(row, j) - row_price[row] - column_price[j];
        if (through < distance[j]) {
          distance[j] = through;
          reached_from[j] = row;
        }
        if (nearest == kNone || distance[j] < distance[nearest]) nearest = j;
      }
      settled[nearest] = true;
      length = distance[nearest];
    }

    row_price[newcomer] += length;
    for (Index j = 0; j < columns; ++j) {
      if (!settled[j] || row_of[j] == kNone) continue;
      row_price[row_of[j]] += length - distance[j];
      column_price[j] -= length - distance[j];
    }
    for (Index column = nearest; column != kNone;) {
      row_of[column] = reached_from[column];
      std::swap(column_of[row_of[column]], column);
    }
  }
  return column_of;
}

double best_total(const Matrix& gains) {
  if (gains.rows > gains.columns) return best_total(transposed(gains));
  const std::vector<Index> column_of = best_assignment(gains);
  double total = 0;
  for (Index row = 0; row < gains.rows; ++row) total += gains(row, column_of[row]);
  return total;
}

}  // namespace latentsweep::engine
