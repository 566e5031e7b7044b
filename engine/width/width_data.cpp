#include "engine/width/width_data.hpp"

#include "engine/numerics/vectors.hpp"

namespace latentsweep::engine {
namespace {

FreshRows generate(const WidthSettings& settings, const Mixing& mixing, Index rows, TrialId trial,
                   Purpose purpose) {
  const auto latents = settings.latents;
  if (settings.generate == SourceModel::tcl) {
    TclSample sample = sample_tcl(design_tcl(latents, settings.frames), rows, {trial, purpose});
    return {mixing.apply(sample.sources),
            {std::move(sample.frames), {}},
            std::move(sample.sources),
            {}};
  }
  MvclSample sample = sample_mvcl(latents, rows, {trial, purpose});
  const Mixing second_view = Mixing::draw(latents, {trial, Purpose::second_view});
  return {mixing.apply(sample.sources),
          {{}, second_view.apply(sample.noisy)},
          std::move(sample.sources),
          {}};
}

// The training rows and the rest. They are chosen at random, since a generator may give its rows in
// any order, and each category of u has its share in both.
std::array<std::vector<Index>, 2> split_drawn(const FreshRows& all, Index categories,
                                              Index training_rows, TrialId trial) {
  std::vector<std::vector<Index>> strata(all.u.categorical() ? categories : 1);
  for (const Index row : RandomStream(trial, Purpose::split).permutation(all.x.rows)) {
    strata[all.u.categorical() ? all.u.categories[row] : 0].push_back(row);
  }
  std::array<std::vector<Index>, 2> parts;
  Index dealt = 0;
  for (const std::vector<Index>& stratum : strata) {
    for (const Index row : stratum) {
      const bool trains = ++dealt * training_rows / all.x.rows > std::ssize(parts[0]);
      parts[trains ? 0 : 1].push_back(row);
    }
  }
  return parts;
}

FreshRows rows_of(const FreshRows& all, std::span<const Index> rows) {
  const auto select = [&](const Matrix& x) { return x.rows > 0 ? select_rows(x, rows) : x; };
  return {select(all.x),
          {pick(all.u.categories, 1, rows), select(all.u.values)},
          select(all.sources),
          pick(all.classes, 1, rows)};
}

}  // namespace

kernels::ContrastiveShape WidthData::shape(const WidthSettings& settings) const {
  const Index latents = settings.latents;
  const bool framed = settings.frames > 0;
  kernels::ContrastiveShape sizes{latents, latents, framed ? settings.frames : latents, framed};
  if (recorded)
    sizes = {recorded->x.columns, latents, aux_size(*recorded), recorded->u.categorical()};
  if (drawn) sizes = drawn->shape;
  sizes.width = settings.width;
  sizes.depth = settings.depth;
  sizes.activation = settings.activation;
  return sizes;
}

TrialData WidthData::of_trial(const WidthSettings& settings, TrialId trial) const {
  if (recorded) return recorded_data(*recorded, settings, trial);
  if (drawn) {
    const FreshRows all = drawn->draw(trial, rows(settings));
    const auto [training, held_out] = split_drawn(all, drawn->shape.aux, settings.samples, trial);
    TrialData data = fresh_data(rows_of(all, training), rows_of(all, held_out), settings, trial);
    if (settings.probe_points > 0) data.unscaled_held_out = select_rows(all.x, held_out);
    return data;
  }
  Mixing mixing = Mixing::draw(settings.latents, {trial, Purpose::mixing});
  TrialData data = fresh_data(
      generate(settings, mixing, settings.samples, trial, Purpose::training_data),
      generate(settings, mixing, kGeneratedTestRows, trial, Purpose::test_data), settings, trial);
  data.mixing = std::move(mixing);
  return data;
}

}  // namespace latentsweep::engine
