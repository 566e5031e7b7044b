#include "engine/noise/preprocessing.hpp"

#include "engine/numerics/fnv.hpp"

namespace latentsweep::engine {
namespace {

constexpr const char* kBatchKeys = "batch_keys";
constexpr const char* kBatchMeans = "batch_means";

// A model keeps only numbers, so a name is 53 bits of its hash.
double batch_key(const std::string& name) {
  return static_cast<double>(fnv(std::as_bytes(std::span(name))) >> 11);
}

}  // namespace

void BatchMeans::add(const Matrix& x, std::span<const std::int32_t> batches) {
  for_each_cell(x, [&](Index i, Index j) {
    if (std::isnan(x(i, j))) return;
    // A running mean is exact for a constant column, which then stays constant.
    double& mean = means_(batches[i], j);
    mean += (x(i, j) - mean) / ++counts_(batches[i], j);
  });
}

void subtract_batch_means(Matrix& x, std::span<const std::int32_t> batches, const Matrix& means) {
  for_each_cell(x, [&](Index i, Index j) { x(i, j) -= means(batches[i], j); });
}

void keep_batches(const std::vector<std::string>& names, const Matrix& means, Arrays& kept) {
  std::vector<double> keys(names.size());
  std::ranges::transform(names, keys.begin(), batch_key);
  kept[kBatchKeys] = as_array(std::move(keys));
  kept[kBatchMeans] = as_array(means);
}

std::vector<double> kept_batch_mean(const Arrays& kept, const std::string& name) {
  const std::vector<double> keys = kept_values<double>(kept, kBatchKeys, 1);
  const Matrix means = kept_matrix(kept, kBatchMeans);
  require_kept(means.rows == std::ssize(keys) && means.columns == std::ssize(replayed_places(kept)),
               kBatchMeans);
  const Index batch = std::ranges::find(keys, batch_key(name)) - keys.begin();
  return batch == means.rows ? std::vector<double>() : select_rows(means, {&batch, 1}).values;
}

}  // namespace latentsweep::engine
