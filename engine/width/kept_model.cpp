#include "engine/width/kept_model.hpp"

#include "engine/numerics/fnv.hpp"

namespace latentsweep::engine {
namespace {

// A hash, cut to the bits that a double holds exactly.
double fingerprint(std::span<const std::byte> bytes) {
  return static_cast<double>(fnv(bytes) >> 11);
}

double rows_fingerprint(const Matrix& x) {
  return fingerprint(std::as_bytes(std::span(x.values)));
}

double group_fingerprint(const Recording& recording) {
  return recording.group.empty() ? -1 : fingerprint(std::as_bytes(std::span(recording.group)));
}

std::string scaling_prefix(Index recording) {
  return "scaling_" + std::to_string(recording) + '_';
}

std::optional<Scaling> known_scaling(const Recording& recording, const Matrix& x,
                                     const Arrays& kept) {
  if (!kept.contains("recordings")) return kept_scaling(kept, 0);
  const Matrix known = kept_matrix(kept, "recordings");
  require_kept(known.columns == 2, "recordings");
  const double rows = rows_fingerprint(x);
  const double group = group_fingerprint(recording);
  std::vector<Index> namesakes;
  for (Index r = 0; r < known.rows; ++r) {
    if (known(r, 0) == rows) return kept_scaling(kept, r);
    if (group >= 0 && known(r, 1) == group) namesakes.push_back(r);
  }
  if (namesakes.size() == 1) return kept_scaling(kept, namesakes[0]);
  return std::nullopt;
}

void put_rows(Matrix& to, std::span<const Index> rows, const Matrix& from) {
  for (Index i = 0; i < from.rows; ++i) std::ranges::copy(from.row(i), to.row(rows[i]).begin());
}

}  // namespace

Matrix Encoder::apply(const Matrix& x, const kernels::Backend& backend) const {
  Matrix y(x.rows, shape.outputs);
  backend.forward({shape, std::vector<double>(weights.begin(), weights.end()), x.values}, y.values);
  return y;
}

Arrays keep_model(const Encoder& h, std::span<const Scaling> scalings, const Dataset* data) {
  Arrays kept;
  kept["h"] = {{std::ssize(h.weights)}, h.weights};
  std::vector<Index> shape = {h.shape.inputs, h.shape.width, h.shape.depth, h.shape.outputs,
                              static_cast<Index>(h.shape.activation)};
  if (h.shape.linear_path) shape.push_back(1);
  kept["h_shape"] = as_array(shape);
  for (Index r = 0; r < std::ssize(scalings); ++r) scalings[r].keep(kept, scaling_prefix(r));

  // 1 for each of the file's features that h takes, and 0 for one that was constant.
  std::vector<double> used(h.shape.inputs, 1);
  if (data != nullptr) {
    for (const Index column : data->constant_columns) used.insert(used.begin() + column, 0);
  }
  kept["features_used"] = as_array(std::move(used));
  if (data != nullptr && data->recordings.size() > 1) {
    Matrix known(std::ssize(data->recordings), 2);
    for (Index r = 0; r < known.rows; ++r) {
      known(r, 0) = rows_fingerprint(select_rows(data->x, data->recordings[r].rows));
      known(r, 1) = group_fingerprint(data->recordings[r]);
    }
    kept["recordings"] = as_array(known);
  }
  return kept;
}

// A row for each checkpoint: the step and the two losses, with −1 for one that was not taken.
void keep_curve(std::span<const Checkpoint> curve, Arrays& kept) {
  Matrix rows(std::ssize(curve), 3);
  for (Index i = 0; i < rows.rows; ++i) {
    const double test_loss = curve[i].test_loss.value_or(-1);
    rows(i, 0) = curve[i].step;
    rows(i, 1) = curve[i].train_loss;
    rows(i, 2) = std::isfinite(test_loss) ? test_loss : -1;
  }
  kept["curve"] = as_array(rows);
}

std::vector<Checkpoint> kept_curve(const Arrays& kept) {
  const Matrix rows = kept_matrix(kept, "curve");
  require_kept(rows.columns == 3, "curve");
  std::vector<Checkpoint> curve(rows.rows);
  for (Index i = 0; i < rows.rows; ++i) {
    curve[i] = {std::llround(rows(i, 0)), rows(i, 1), {}};
    if (rows(i, 2) >= 0) curve[i].test_loss = rows(i, 2);
  }
  return curve;
}

Encoder kept_encoder(const Arrays& kept) {
  const std::vector<double> sizes = kept_values<double>(kept, "h_shape", 1);
  require_kept(sizes.size() == 5 || sizes.size() == 6, "h_shape");
  const auto size = [&](Index i, double least, double most) {
    require_kept(sizes[i] >= least && sizes[i] <= most && sizes[i] == std::floor(sizes[i]),
                 "h_shape");
    return static_cast<Index>(sizes[i]);
  };
  const bool linear_path = sizes.size() == 6 && size(5, 1, 1) == 1;
  Encoder h{{size(0, 1, 1e9), size(1, linear_path ? 0 : 1, 1e6), size(2, 1, 1e3), size(3, 1, 1e6),
             static_cast<kernels::Activation>(size(4, 0, 2)), linear_path},
            kept_values<float>(kept, "h", 1)};
  require_kept(std::ssize(h.weights) == h.shape.parameter_count(), "h");
  return h;
}

Scaling kept_scaling(const Arrays& kept, Index recording) {
  const std::vector<double> used = kept_values<double>(kept, "features_used", 1);
  return {kept, scaling_prefix(recording), std::ranges::count(used, 1.0)};
}

Matrix scaled_rows(const Arrays& kept, const Dataset& data, std::span<const Index> rows) {
  Matrix x = select_rows(data.x, rows);
  for (Index r = 0; r < std::ssize(data.recordings); ++r) {
    std::vector<Index> places;
    for (const Index row : data.recordings[r].rows) {
      const auto found = std::ranges::lower_bound(rows, row);
      if (found != rows.end() && *found == row) places.push_back(found - rows.begin());
    }
    if (!places.empty()) put_rows(x, places, kept_scaling(kept, r).apply(select_rows(x, places)));
  }
  return x;
}

Matrix scaled_new_rows(const Arrays& kept, Scale scale, const Matrix& features,
                       std::span<const Recording> recordings) {
  const std::vector<double> used = kept_values<double>(kept, "features_used", 1);
  std::vector<Index> columns = indices_below(std::ssize(used));
  std::erase_if(columns, [&](Index j) { return used[j] != 1; });
  require_kept(std::ssize(columns) == kept_encoder(kept).shape.inputs, "features_used");
  Matrix x = select_columns(features, columns);
  for (Index r = 0; r < std::ssize(recordings); ++r) {
    const Matrix rows = select_rows(x, recordings[r].rows);
    const std::optional<Scaling> known = known_scaling(recordings[r], rows, kept);
    if (!known && scale != Scale::none && rows.rows <= x.columns)
      throw RecordingTooShort(r, x.columns);
    put_rows(x, recordings[r].rows, (known ? *known : Scaling(scale, rows)).apply(rows));
  }
  return x;
}

Index kept_feature_count(const Arrays& kept) {
  return std::ssize(kept_values<double>(kept, "features_used", 1));
}

}  // namespace latentsweep::engine
