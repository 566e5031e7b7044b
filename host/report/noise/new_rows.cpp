// Takes new rows through a model's preprocessing, and places them.
#include <fmt/format.h>

#include <numeric>

#include "engine/numerics/vectors.hpp"
#include "host/report/noise/resolving.hpp"
#include "host/report/rows.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::Matrix;
using engine::NoiseSettings;

// The model's columns of the new rows, normalised, in runs. So a sparse table is never dense.
class RunsOfRows {
 public:
  RunsOfRows(const OptionMap& options, const engine::Arrays& kept, Data data)
      : method_(options.get(&NoiseSettings::normalize)), rows_(data.rows), sparse_(data.sparse) {
    check_feature_count(data, engine::replayed_feature_count(kept));
    places_ = engine::replayed_places(kept);
    engine::require_kept(!places_.empty(), "feature_places");
    if (sparse_) {
      check_normalizable(options, data);
    } else {
      normalize_counts(options, data);
      dense_ = select_columns(take_features(data, data.columns.size()), places_);
    }
  }

  Index columns() const { return std::ssize(places_); }

  void for_each(const std::function<void(Index first, Matrix x)>& body) const {
    const Index step = engine::rows_placed_at_once(columns());
    for (Index first = 0; first < rows_; first += step) {
      std::vector<Index> rows(std::min(step, rows_ - first));
      std::iota(rows.begin(), rows.end(), first);
      body(first, sparse_ ? normalised_cells(*sparse_, first, std::ssize(rows), places_, method_)
                          : select_rows(dense_, rows));
    }
  }

 private:
  engine::Normalization method_;
  Index rows_;
  std::shared_ptr<const engine::SparseMatrix> sparse_;
  std::vector<Index> places_;
  Matrix dense_;
};

// The model's own where it knows the batch, and otherwise that of the new rows.
Matrix batch_means(const engine::Arrays& kept, const RunsOfRows& runs,
                   const engine::Labels& batches, const std::string& source) {
  engine::BatchMeans own(std::ssize(batches.names), runs.columns());
  runs.for_each(
      [&](Index first, const Matrix& x) { own.add(x, std::span(batches.classes).subspan(first)); });
  Matrix means = own.means();
  for (Index batch = 0; batch < means.rows; ++batch) {
    const std::vector<double> known = engine::kept_batch_mean(kept, batches.names[batch]);
    std::ranges::copy(known, means.row(batch).begin());
    if (!known.empty() || std::ranges::count(batches.classes, batch) > 1) continue;
    throw InputError(fmt::format("{}: the model does not know the batch {}, and centring its only "
                                 "row would leave nothing of it.",
                                 source, in_quotes(batches.names[batch])),
                     "Give all the rows of a new batch together.");
  }
  return means;
}

}  // namespace

Table place_new_rows(const OptionMap& options, const engine::Arrays& kept, Data data,
                     const kernels::Backend& backend) {
  const std::string source = data.source;
  const engine::Labels batches = batches_of(data);
  if (const std::optional<std::string> group = options.get(&NoiseSettings::group);
      group && batches.classes.empty()) {
    throw InputError(
        fmt::format("{} lacks the column {}, by whose batches the model's rows were centred.",
                    source, in_quotes(*group)),
        "Add it. A batch that is new is centred on its own rows.");
  }
  const RunsOfRows runs(options, kept, std::move(data));
  const Matrix means =
      batches.classes.empty() ? Matrix() : batch_means(kept, runs, batches, source);
  engine::Latents all;
  const auto append = [](Matrix& to, const Matrix& more) {
    to.rows += more.rows;
    to.columns = more.columns;
    engine::extend(to.values, more.values);
  };
  runs.for_each([&](Index first, Matrix x) {
    if (means.rows > 0) subtract_batch_means(x, std::span(batches.classes).subspan(first), means);
    try {
      const engine::Latents placed =
          engine::new_latents(kept, replay_scaling(std::move(x), kept), backend);
      append(all.means, placed.means);
      append(all.variances, placed.variances);
    } catch (const engine::RowTooFar& fault) {
      throw InputError(
          fmt::format("New row {} has a cell of {:.3g} times the training data's scale.",
                      first + fault.row + 1, fault.cell),
          "Give the new rows in the units of the training data.");
    }
  });
  Table table;
  add_columns(table, "latent", all.means);
  add_columns(table, "variance", all.variances);
  return table;
}

}  // namespace latentsweep::host
