#include "engine/width/trial_data.hpp"

#include <algorithm>
#include <cmath>

#include "engine/numerics/vectors.hpp"

namespace latentsweep::engine {
namespace {

void stack(Matrix& to, const Matrix& from) {
  kernels::stop_if_cancelled();
  extend(to.values, from.values);
  to.rows += from.rows;
  to.columns = from.columns;
}

void add_priors(Observations& to, std::span<const std::int32_t> categories) {
  const auto [first, last] = std::ranges::minmax(categories);
  const kernels::CategoryRange range{first, last - first + 1,
                                     static_cast<std::int32_t>(to.log_priors.size())};
  std::vector<double> counts(range.count);
  for (const std::int32_t category : categories) ++counts[category - first];
  for (const double count : counts)
    to.log_priors.push_back(static_cast<float>(std::log(count / categories.size())));
  // One range serves every row until there is a second.
  if (to.ends.size() == 2) to.ranges.resize(to.ends[0], kernels::CategoryRange(to.ranges[0]));
  to.ranges.resize(to.ends.size() == 1 ? 1 : to.rows, range);
}

// Adds scaled rows of one recording, and returns which of them lends each its shuffled u.
std::vector<Index> append(Observations& to, const Matrix& x, const Auxiliary& u,
                          RandomStream shuffle) {
  std::vector<Index> lenders = shuffle.permutation(x.rows);
  to.ends.push_back(to.rows += x.rows);
  extend(to.x, x.values);
  extend(to.u.categories, u.categories);
  extend(to.u.values, u.values.values);
  extend(to.shuffled_u.categories, pick(u.categories, 1, lenders));
  extend(to.shuffled_u.values, pick(u.values.values, u.values.columns, lenders));
  if (!u.categories.empty()) add_priors(to, u.categories);
  return lenders;
}

// What puts a recording's clipped rows on a par with the others', for the baselines: as much of
// h's scaling as comes before whitening. A lone recording keeps its units, which PCA goes by.
Scale levelling_method(Scale scale, Index recordings) {
  if (recordings == 1) return Scale::none;
  return scale == Scale::none || scale == Scale::center ? scale : Scale::standard;
}

// Stream 2r shuffles recording r's training rows, and stream 2r + 1 its held-out rows.
RandomStream shuffle_stream(TrialId trial, Index recording, bool held_out) {
  return RandomStream(trial, Purpose::negatives).branch(2 * recording + (held_out ? 1 : 0));
}

void add_partners(TrialData& data, std::span<const Index> lenders, const WidthSettings& settings) {
  const bool fixed = settings.negatives == Negatives::fixed;
  const auto first = static_cast<std::int32_t>(data.partners.size());
  for (const Index lender : lenders) {
    data.partners.push_back(
        fixed ? kernels::PartnerRange{first + static_cast<std::int32_t>(lender), 1}
              : kernels::PartnerRange{first, static_cast<std::int32_t>(lenders.size())});
  }
}

// Where every row may pair with every other, the kernels need not look it up.
void drop_needless_partners(TrialData& data) {
  if (data.partners.front().count == data.drawn_from().rows) data.partners = {};
}

// Of each block of a recording's training rows, the stretch from a fifth to a third validates, with
// gaps on both sides. Under the middle split that is from 15% to 25% of a frame.
std::array<std::vector<Index>, 2> split_validation(const Blocks& blocks) {
  constexpr Index kFewestRows = 6;
  std::array<std::vector<Index>, 2> parts;  // fitted, validation
  for (const std::vector<Index>& block : blocks) {
    const Index rows = std::ssize(block);
    const Index gap = rows / 38;
    for (Index i = 0; i < rows; ++i) {
      const bool fitted = rows < kFewestRows || i < rows / 5 - gap || i >= rows / 3 + gap;
      if (fitted || (i >= rows / 5 && i < rows / 3)) parts[fitted ? 0 : 1].push_back(block[i]);
    }
  }
  return parts;
}

// Leaves the data as it is where no block is long enough.
void add_validation(TrialData& data, const WidthSettings& settings, TrialId trial) {
  const Observations& all = data.training;
  const auto cells = [&](const std::vector<float>& table, std::span<const Index> rows) {
    const Index columns = std::ssize(table) / all.rows;
    const std::vector<float> picked = pick(table, columns, rows);
    return Matrix(std::ssize(rows), columns, {picked.begin(), picked.end()});
  };
  TrialData parts;
  for (Index r = 0, first = 0; r < std::ssize(all.ends); first = all.ends[r++]) {
    const Index count = all.ends[r] - first;
    std::span categories(all.u.categories);
    if (!categories.empty()) categories = categories.subspan(first, count);
    auto places = split_validation(blocks_of(count, categories));
    for (const Index part : {0, 1}) {
      std::vector<Index>& rows = places[part];
      if (rows.empty()) continue;
      for (Index& row : rows) row += first;
      const std::vector<Index> lenders =
          append(part == 0 ? parts.fitted : parts.validation, cells(all.x, rows),
                 {pick(all.u.categories, 1, rows), cells(all.u.values, rows)},
                 RandomStream(trial, Purpose::validation).branch(2 * r + part));
      if (part == 0) add_partners(parts, lenders, settings);
    }
  }
  if (parts.validation.rows == 0) return;
  data.fitted = std::move(parts.fitted);
  data.validation = std::move(parts.validation);
  data.validation.paired_rows = data.validation.rows;
  data.partners = std::move(parts.partners);
}

// Splits each recording's held-out rows into those whose u φ is trained on, which stay, and the
// others, which are returned.
std::vector<FramedRows> take_unpaired(const Dataset& data, std::vector<Split>& splits) {
  std::vector<FramedRows> unpaired(splits.size());
  if (!data.u.categorical()) return unpaired;
  std::vector<bool> trained(aux_size(data));
  for (const Split& split : splits) {
    for (const std::int32_t u : pick(data.u.categories, 1, split.training.rows)) trained[u] = true;
  }
  for (std::size_t r = 0; r < splits.size(); ++r) {
    FramedRows& held_out = splits[r].held_out;
    if (!held_out.frames.empty()) continue;
    for (const Index row : std::exchange(held_out.rows, {})) {
      const bool known = data.frames == 0 && trained[data.u.categories[row]];
      (known ? held_out : unpaired[r]).rows.push_back(row);
    }
    unpaired[r].frames.resize(unpaired[r].rows.size());
  }
  return unpaired;
}

FreshRows generate(const WidthSettings& settings, const Mixing& mixing, Index rows, TrialId trial,
                   Purpose purpose) {
  const auto latents = settings.latents;
  if (settings.generate != SourceModel::mvcl) {
    TclSample sample =
        settings.generate == SourceModel::tcl
            ? sample_tcl(design_tcl(latents, settings.frames), rows, {trial, purpose})
            : sample_segments(latents, settings.frames, rows, {trial, Purpose::segment_scales},
                              {trial, purpose});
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

TrialData fresh_data(FreshRows training, FreshRows test, const WidthSettings& settings,
                     TrialId trial) {
  if (!training.u.categorical()) {
    const Scaling whitening(Scale::whiten, training.u.values);
    for (Auxiliary* u : {&training.u, &test.u}) u->values = whitening.apply(std::move(u->values));
  }
  TrialData data;
  const Scaling& scaling = data.scalings.emplace_back(settings.scale, training.x);
  add_partners(
      data,
      append(data.training, scaling.apply(training.x), training.u, shuffle_stream(trial, 0, false)),
      settings);
  append(data.held_out, scaling.apply(test.x), test.u, shuffle_stream(trial, 0, true));
  data.training.clipped = scaling.clip(std::move(training.x));
  data.held_out.clipped = scaling.clip(std::move(test.x));
  data.training.paired_rows = data.training.rows;
  data.held_out.paired_rows = data.held_out.rows;
  data.training.classes = std::move(training.classes);
  data.held_out.classes = std::move(test.classes);
  data.held_out.sources = std::move(test.sources);
  return data;
}

TrialData recorded_data(const Dataset& data, const WidthSettings& settings, TrialId trial) {
  std::vector<Split> splits = split_dataset(data, trial);
  const Index count = std::ssize(splits);
  TrialData result;
  std::vector<Index> training_rows;
  const Scale scale = settings.scale;
  std::vector<Scaling> levellings;
  for (Index r = 0; r < count; ++r) {
    const Split& split = splits[r];
    const Matrix x = select_rows(data.x, split.scaling_rows());
    const Scaling& scaling = result.scalings.emplace_back(data.recordings[r].scalings->get(
        {scale, split.scaling_rows()}, [&] { return Scaling(scale, x); }));
    levellings.emplace_back(levelling_method(scale, count), scaling.clip(x));
    extend(training_rows, split.training.rows);
  }
  // A continuous u means the same in every recording, so it has one scaling for them all.
  const Matrix u =
      data.u.categorical()
          ? Matrix()
          : Scaling(Scale::whiten, select_rows(data.u.values, training_rows)).apply(data.u.values);

  const auto add = [&](Observations& to, const FramedRows& part, Index r) -> std::vector<Index> {
    if (part.rows.empty()) return {};
    extend(to.classes, pick(data.labels.classes, 1, part.rows));
    if (data.sources.rows > 0 && &to == &result.held_out)
      stack(to.sources, select_rows(data.sources, part.rows));
    const Auxiliary part_u{
        part.frames.empty() ? pick(data.u.categories, 1, part.rows) : part.frames,
        u.rows > 0 ? select_rows(u, part.rows) : Matrix()};
    const Matrix x = select_rows(data.x, part.rows);
    stack(to.clipped, levellings[r].apply(result.scalings[r].clip(x)));
    return append(to, result.scalings[r].apply(x), part_u,
                  shuffle_stream(trial, r, &to == &result.held_out));
  };
  const std::vector<FramedRows> unpaired = take_unpaired(data, splits);
  for (Index r = 0; r < count; ++r) {
    add_partners(result, add(result.training, splits[r].training, r), settings);
    add(result.held_out, splits[r].held_out, r);
  }

  result.training.paired_rows = result.training.rows;
  result.held_out.paired_rows = result.held_out.rows;
  for (Index r = 0; r < count; ++r) add(result.held_out, unpaired[r], r);
  return result;
}

TrialData drawn_data(const DrawnData& drawn, Index rows, const WidthSettings& settings,
                     TrialId trial) {
  const FreshRows all = drawn.draw(trial, rows);
  const auto [training, held_out] = split_drawn(all, drawn.shape.aux, settings.samples, trial);
  TrialData data = fresh_data(rows_of(all, training), rows_of(all, held_out), settings, trial);
  if (settings.probe_points > 0) data.unscaled_held_out = select_rows(all.x, held_out);
  return data;
}

TrialData generated_data(const WidthSettings& settings, TrialId trial) {
  const RandomStream random(trial, Purpose::mixing);
  Mixing mixing = settings.generate == SourceModel::segments
                      ? Mixing::draw_deep(settings.latents, settings.mixing_layers, random)
                      : Mixing::draw(settings.latents, random);
  TrialData data = fresh_data(
      generate(settings, mixing, settings.samples, trial, Purpose::training_data),
      generate(settings, mixing, kGeneratedTestRows, trial, Purpose::test_data), settings, trial);
  data.mixing = std::move(mixing);
  return data;
}

}  // namespace

bool has_held_out_loss(const Dataset& data) {
  for (Index fold = 0; fold < distinct_folds(data); ++fold) {
    std::vector<Split> splits = split_dataset(data, {0, fold});
    take_unpaired(data, splits);
    const auto tested = [](const Split& split) { return !split.held_out.rows.empty(); };
    if (std::ranges::any_of(splits, tested)) return true;
  }
  return false;
}

kernels::ContrastiveShape WidthData::shape(const WidthSettings& settings) const {
  const Index latents = settings.latents;
  const bool framed = settings.frames > 0;
  kernels::ContrastiveShape sizes{latents, latents, framed ? settings.frames : latents, framed};
  if (recorded)
    sizes = {recorded->x.columns, latents, aux_size(*recorded), recorded->u.categorical()};
  if (drawn) sizes = drawn->shape;
  using enum kernels::EncoderParts;
  constexpr Index kScorersOfLinear = 32;  // their width: a linear φ could not join h with u
  sizes.width = settings.width > 0 ? settings.width : kScorersOfLinear;
  sizes.parts = settings.width == 0            ? linear
                : settings.start == Start::ica ? network_and_linear
                                               : network;
  sizes.head = settings.head;
  sizes.depth = settings.depth;
  sizes.activation = settings.activation;
  return sizes;
}

TrialData WidthData::of_trial(const WidthSettings& settings, TrialId trial) const {
  TrialData data = recorded ? recorded_data(*recorded, settings, trial)
                   : drawn  ? drawn_data(*drawn, rows(settings), settings, trial)
                            : generated_data(settings, trial);
  if (validates(settings)) add_validation(data, settings, trial);
  drop_needless_partners(data);
  return data;
}

}  // namespace latentsweep::engine
