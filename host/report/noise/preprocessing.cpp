#include <fmt/format.h>

#include <iterator>
#include <numeric>

#include "engine/noise/generators.hpp"
#include "engine/numerics/vectors.hpp"
#include "host/report/noise/resolving.hpp"
#include "host/report/presenter/user_generator.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::NoiseSettings;
using engine::Preprocessed;

// Of the largest standard deviation to the lower median one, in a table of one unit.
constexpr double kMostRatioOfDeviations = 30;

std::string column_text(const std::string& name) {
  return name.starts_with("column ") ? name : "column \"" + name + '"';
}

std::vector<double> observed_variances(const engine::Matrix& x) {
  return column_variances(engine::with_observed_moments(x));
}

// Settles --scale auto.
void resolve_scale(StudyDraft& draft, std::span<const double> variances,
                   std::span<const std::string> names) {
  if (!draft.options.set_default(&NoiseSettings::scale, engine::Scale::center)) return;
  std::vector<double> sorted;
  std::ranges::copy_if(variances, std::back_inserter(sorted),
                       [](double variance) { return variance > 0; });
  if (draft.options.as<NoiseSettings>().normalizes() || sorted.empty()) return;
  std::ranges::sort(sorted);
  const double ratio = std::sqrt(sorted.back() / sorted[(sorted.size() - 1) / 2]);
  if (!(ratio > kMostRatioOfDeviations)) return;
  draft.options.set(&NoiseSettings::scale, engine::Scale::standard);
  draft.note(fmt::format(
      "The columns seem to be in different units, since {} varies {:.0f} times as much as a "
      "middling one. So each is standardised, and the noise is in standard deviations; --scale "
      "center keeps the units.",
      column_text(names[std::ranges::find(variances, sorted.back()) - variances.begin()]), ratio));
}

void warn_of_dominant_column(StudyDraft& draft, std::span<const double> variances,
                             std::span<const std::string> names) {
  constexpr double kDominantShare = 0.9;
  if (std::ranges::count_if(variances, [](double variance) { return variance > 0; }) < 2) return;
  const auto largest = std::ranges::max_element(variances);
  const double share = *largest / std::accumulate(variances.begin(), variances.end(), 0.0);
  if (!(share > kDominantShare)) return;
  draft.warn(fmt::format("{} dominates by its scale, with {:.0f}% of the variance, so the fit and "
                         "the noise levels follow it alone.",
                         column_text(names[largest - variances.begin()]), 100 * share),
             "If the columns' units differ, use --scale standard.");
}

std::vector<Index> top_variable(const OptionMap& options, const engine::Matrix& x,
                                const std::string& source) {
  return engine::most_variable(observed_variances(x),
                               most_variable_count(options, x.columns, source));
}

// Applies --normalize, and returns the places of the columns that the table still has. Of a sparse
// one, only those that are kept become dense.
std::vector<Index> normalize_as_dense(const OptionMap& options, Data& table) {
  if (!table.sparse || !options.has(&NoiseSettings::top_variable)) {
    table.make_dense();
    normalize_counts(options, table);
    return engine::indices_below(std::ssize(table.columns));
  }
  std::vector<Index> places = columns_of_sparse(options, table);
  table.values = normalised_cells(*std::exchange(table.sparse, {}), 0, table.rows, places,
                                  options.get(&NoiseSettings::normalize))
                     .values;
  table.columns = engine::pick(table.columns, 1, places);
  return places;
}

// Returns what it took from each.
engine::Matrix centre_batches(const engine::Labels& batches, Data& table) {
  if (batches.classes.empty()) return {};
  engine::Matrix x = take_features(table, table.columns.size());
  engine::BatchMeans gathered(std::ssize(batches.names), x.columns);
  gathered.add(x, batches.classes);
  engine::Matrix means = gathered.means();
  subtract_batch_means(x, batches.classes, means);
  table.values = std::move(x.values);
  return means;
}

void check_missing(StudyDraft& draft, const engine::Matrix& x, const std::string& source) {
  const Index missing = engine::count_missing(x.values);
  if (missing == 0) return;
  if (const engine::Scale scale = draft.options.get(&NoiseSettings::scale); mixes_columns(scale)) {
    throw InputError(fmt::format("--scale {} mixes the columns, but {} has {}.",
                                 choice_of(&NoiseSettings::scale, scale), source,
                                 counted(missing, "missing cell")),
                     "Use --scale standard, or --missing drop.");
  }
  if (const Index patterns = engine::observed_cells(x).patterns(); patterns > 1) {
    draft.note(fmt::format(
        "The columns have {} patterns of missing cells, and each adds to a fit's time.", patterns));
  }
}

// The tables by class add up over trials, so all number their classes as the example does.
engine::Labels renumbered(engine::Labels labels, const engine::Labels& example,
                          const std::string& place) {
  std::vector<std::int32_t> numbers;
  for (const std::string& name : labels.names) {
    const auto found = std::ranges::find(example.names, name);
    if (found == example.names.end()) {
      throw InputError(fmt::format("{}: the class \"{}\" is not among the {} of seed {}.", place,
                                   name, example.names.size(), UserGenerator::seed_of({})),
                       "Give rows of the same classes for every seed.");
    }
    numbers.push_back(static_cast<std::int32_t>(found - example.names.begin()));
  }
  for (std::int32_t& label : labels.classes) label = numbers[label];
  return {example.names, std::move(labels.classes)};
}

// Keeps constant columns, so that every trial's table has one shape.
Preprocessed preprocess_draw(Draw draw, const OptionMap& options) {
  const Index features = draw.x.columns;
  for (Index j = 0; j < features; ++j) {
    if (draw.columns[j].empty()) draw.columns[j] = std::to_string(j + 1);
  }
  Data table{draw.source, draw.x.rows, std::move(draw.columns), std::move(draw.x.values), {}};
  normalize_counts(options, table);
  const engine::Matrix x = take_features(table, features);
  const auto settings = options.as<NoiseSettings>();
  const std::vector<Index> places = top_variable(options, x, table.source);
  return engine::scale_and_centre({select_columns(x, places), std::move(draw.labels)}, places,
                                  features, settings.scale);
}

}  // namespace

Index most_variable_count(const OptionMap& options, Index varying, const std::string& source) {
  const Index count = options.get(&NoiseSettings::top_variable).value_or(varying);
  if (count <= varying) return count;
  throw InputError(fmt::format("--top-variable is {}, but only {} of {} can be used.", count,
                               counted(varying, "column"), source),
                   fmt::format("Use --top-variable {} or fewer.", varying));
}

Preprocessed preprocess_file(StudyDraft& draft) {
  Data& table = draft.data.value();
  engine::Arrays kind_of_cells;
  keep_kind_of_cells(table, kind_of_cells);
  const Index features = std::ssize(table.columns);
  const std::vector<Index> dense_places = normalize_as_dense(draft.options, table);
  check_batches(draft);
  const engine::Labels batches = batches_of(table);
  const engine::Matrix batch_means = centre_batches(batches, table);
  engine::Observed observed = take_observed(draft);

  std::vector<Index> places = engine::indices_below(std::ssize(table.columns));
  std::erase_if(places,
                [&](Index j) { return std::ranges::binary_search(observed.constant_columns, j); });
  const auto select = [&](const std::vector<Index>& columns) {
    observed.x = select_columns(observed.x, columns);
    places = engine::pick(places, 1, columns);
  };
  if (draft.options.has(&NoiseSettings::top_variable))
    select(top_variable(draft.options, observed.x, table.source));
  select(engine::order_by_pattern(observed.x));

  const std::vector<std::string> names = engine::pick(table.columns, 1, places);
  resolve_scale(draft, observed_variances(observed.x), names);
  check_missing(draft, observed.x, table.source);
  Preprocessed result = scale_and_centre(std::move(observed), engine::pick(dense_places, 1, places),
                                         features, draft.options.get(&NoiseSettings::scale));
  result.kept.merge(kind_of_cells);
  if (batch_means.rows > 0)
    engine::keep_batches(batches.names, select_columns(batch_means, places), result.kept);
  warn_of_dominant_column(draft, observed_variances(result.x), names);
  return result;
}

engine::NoiseData preprocess_generated(StudyDraft& draft) {
  for (const Option& option :
       {option_of(&NoiseSettings::normalize), option_of(&NoiseSettings::top_variable)}) {
    if (!draft.options.has(option)) continue;
    throw InputError(fmt::format("{} is for a file of counts, but the data is generated.",
                                 flag_name(option.key)),
                     fmt::format("Leave {} out.", flag_name(option.key)));
  }
  resolve_scale(draft, {}, {});
  const auto draw = [settings = draft.options.as<NoiseSettings>()](engine::TrialId trial) {
    return scale_and_centre(engine::generate_clusters(settings.samples, trial),
                            engine::indices_below(engine::kClusterColumns), engine::kClusterColumns,
                            settings.scale);
  };
  engine::NoiseData data(draw({}));
  data.draw = draw;
  return data;
}

engine::NoiseData preprocess_drawn(StudyDraft& draft, std::string& source) {
  const Index rows = draft.options.get(&NoiseSettings::samples);
  const auto generator =
      std::make_shared<const UserGenerator>(Generator{draft.generator->draw}, rows, draft.options);
  const Draw& example = generator->example();
  if (example.labels.classes.empty()) {
    throw InputError(
        "The generator gives no labels, and fits of different rows cannot be compared without "
        "them.",
        "Return each row's class beside the data, or study one table as data.");
  }
  source = example.source;
  draft.note(fmt::format("Each trial draws {} of {} from the generator.", counted(rows, "row"),
                         counted(example.x.columns, "column")));
  resolve_scale(draft, column_variances(example.x), example.columns);
  engine::NoiseData data(preprocess_draw(example, draft.options));
  data.drawing_numbers = 2 * std::ssize(example.x.values);  // before --top-variable cuts it
  data.draw = [generator, rows, options = draft.options](engine::TrialId trial) {
    Draw draw = generator->draw(trial, rows);
    draw.labels = renumbered(std::move(draw.labels), generator->example().labels,
                             UserGenerator::place("labels", trial, rows));
    return preprocess_draw(std::move(draw), options);
  };
  return data;
}

// Without any of its options, the summaries tell as much, and no copy of the table is made.
void preview_preprocessing(const OptionMap& options, Input& input, Account& account) {
  const Data& table = input.table;
  std::vector<double> variances(table.columns.size());
  for (const FeatureSummary& feature : account.features)
    variances[feature.place] = feature.variance;
  StudyDraft draft{options};
  if (!options.has(&NoiseSettings::top_variable)) resolve_scale(draft, variances, table.columns);
  for (const Remark& remark : draft.remarks) {
    input.notes.push_back("For noise: " + remark.text);
    account.description += ' ' + input.notes.back();
  }
  if (std::ranges::any_of(options_of<NoiseSettings>(),
                          [&](const Option& option) { return options.has(option); })) {
    draft.data = table;
    std::vector<bool> used(table.columns.size());
    for (const Index place :
         table.sparse ? columns_of_sparse(options, table) : preprocess_file(draft).places)
      used[place] = true;
    std::erase_if(account.features, [&](const FeatureSummary& feature) {
      const std::string& name = table.columns[feature.place];
      if (!used[feature.place])
        account.left_out.push_back(
            {name, in_quotes(name), feature.variance > 0 ? "--top-variable" : "constant"});
      return !used[feature.place];
    });
  } else if (draft.remarks.empty()) {
    warn_of_dominant_column(draft, variances, table.columns);
  }
  for (const Remark& remark : draft.remarks) {
    if (remark.kind == Remark::Kind::warning)
      account.warnings.push_back(remark.text + ' ' + remark.remedy);
  }
}

}  // namespace latentsweep::host
