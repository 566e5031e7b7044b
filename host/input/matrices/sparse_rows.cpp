#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "host/input/matrices/matrix_file.hpp"

namespace latentsweep::host {

using engine::SparseMatrix;

void check_layout(const SparseMatrix& x, Index rows, const std::string& source) {
  const auto refuse = [&](const std::string& fault) {
    throw InputError(fmt::format("{} is a damaged sparse matrix: {}.", source, fault),
                     "Write or download it again.");
  };
  if (x.rows() != rows)
    refuse(fmt::format("its shape takes {} pointers, and it has {}", rows + 1, x.first.size()));
  if (x.places.size() != x.values.size())
    refuse(fmt::format("it has {} values and {} indices", x.values.size(), x.places.size()));
  if (x.first[0] != 0 || !std::ranges::is_sorted(x.first) || x.first.back() != std::ssize(x.values))
    refuse(fmt::format("its pointers do not rise from 0 to its {} values", x.values.size()));
  const auto outside =
      std::ranges::find_if(x.places, [&](Index place) { return place < 0 || place >= x.columns; });
  if (outside != x.places.end())
    refuse(
        fmt::format("it has the index {}, and its shape allows 0 to {}", *outside, x.columns - 1));
}

SparseMatrix transposed(const SparseMatrix& x) {
  SparseMatrix turned{x.rows(), std::vector<Index>(x.columns + 1),
                      std::vector<std::int32_t>(x.places.size()),
                      std::vector<double>(x.values.size())};
  for (const std::int32_t place : x.places) ++turned.first[place + 1];
  std::partial_sum(turned.first.begin(), turned.first.end(), turned.first.begin());
  std::vector<Index> next = turned.first;
  for (std::int32_t i = 0; i < x.rows(); ++i) {
    kernels::stop_if_cancelled_every(256, i);
    for (Index k = x.first[i]; k < x.first[i + 1]; ++k) {
      turned.places[next[x.places[k]]] = i;
      turned.values[next[x.places[k]]++] = x.values[k];
    }
  }
  return turned;
}

void tidy_rows(SparseMatrix& x) {
  std::vector<std::pair<std::int32_t, double>> cells;
  Index written = 0;
  for (Index i = 0; i < x.rows(); ++i) {
    kernels::stop_if_cancelled_every(256, i);
    cells.clear();
    for (Index k = x.first[i]; k < x.first[i + 1]; ++k)
      cells.emplace_back(x.places[k], x.values[k]);
    const auto place = &std::pair<std::int32_t, double>::first;
    if (!std::ranges::is_sorted(cells, {}, place)) std::ranges::sort(cells, {}, place);
    x.first[i] = written;
    for (std::size_t k = 0; k < cells.size(); ++k) {
      if (k + 1 < cells.size() && cells[k + 1].first == cells[k].first) {
        cells[k + 1].second += cells[k].second;
      } else if (cells[k].second != 0) {
        x.places[written] = cells[k].first;
        x.values[written++] = cells[k].second;
      }
    }
  }
  x.first.back() = written;
  x.places.resize(written);
  x.values.resize(written);
}

SparseMatrix select_cells(const SparseMatrix& x, std::span<const Index> rows,
                          std::span<const std::size_t> columns) {
  std::vector<Index> new_places(x.columns, -1);
  if (columns.empty()) std::iota(new_places.begin(), new_places.end(), 0);
  for (Index j = 0; j < std::ssize(columns); ++j) new_places[columns[j]] = j;
  SparseMatrix chosen{columns.empty() ? x.columns : std::ssize(columns)};
  Index most = 0;
  for (const Index i : rows) most += x.first[i + 1] - x.first[i];
  chosen.places.reserve(most);
  chosen.values.reserve(most);
  for (const Index i : rows) {
    kernels::stop_if_cancelled_every(256, i);
    for (Index k = x.first[i]; k < x.first[i + 1]; ++k) {
      if (new_places[x.places[k]] >= 0) chosen.add(new_places[x.places[k]], x.values[k]);
    }
    chosen.end_row();
  }
  if (!std::ranges::is_sorted(columns)) tidy_rows(chosen);
  return chosen;
}

}  // namespace latentsweep::host
