// Sparse tables and thinning: their defaults, and the study's data.
#include <fmt/format.h>

#include "host/report/noise/resolving.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::NoiseKind;
using engine::NoiseSettings;

constexpr Index kDefaultGenes = 2000;

engine::Counts counts_of(const OptionMap& options, const Data& table) {
  const auto settings = options.as<NoiseSettings>();
  return {table.sparse ? table.sparse
                       : std::make_shared<const engine::SparseMatrix>(engine::without_zeros(
                             {table.rows, std::ssize(table.columns), table.values})),
          batches_of(table), settings.normalize, 0, settings.scale == engine::Scale::standard};
}

Index count_varying(std::span<const double> variances) {
  return std::ranges::count_if(variances, [](double variance) { return variance > 0; });
}

}  // namespace

bool asks_for_thinning(const OptionMap& options) {
  return options.has(&NoiseSettings::noise)
             ? std::ranges::count(options.list(&NoiseSettings::noise), NoiseKind::thinning) > 0
             : options.has(&NoiseSettings::depth);
}

void adapt_to_counts(OptionMap& options, Input& input, bool single) {
  const Data& table = input.table;
  const bool asked = asks_for_thinning(options);
  // A single model of a sparse table is that of the dense one, as scikit-learn's users expect.
  if (!asked && (!(table.sparse || input.oriented) || single)) return;
  std::vector<std::string> assumed;
  const bool counts = asked || holds_counts(table);
  const bool thins = asked || (counts && !options.has(&NoiseSettings::sigma) &&
                               !options.has(&NoiseSettings::noise));
  if (thins) check_thinnable(table);
  if ((thins || holds_raw_counts(table)) &&
      options.set_default(&NoiseSettings::normalize, engine::Normalization::library_log))
    assumed.emplace_back("--normalize library-log");
  if (!options.has(&NoiseSettings::top_variable) && std::ssize(table.columns) > kDefaultGenes &&
      engine::count_missing(table.values) == 0 &&
      count_varying(column_variances(counts_of(options, table))) > kDefaultGenes) {
    options.set(&NoiseSettings::top_variable, kDefaultGenes);
    assumed.push_back(fmt::format("--top-variable {}", kDefaultGenes));
  }
  if (thins && options.set_default(&NoiseSettings::noise, NoiseKind::thinning))
    assumed.emplace_back("--noise thinning");
  if (!assumed.empty()) {
    input.notes.push_back(fmt::format("It {}, so the noise study takes {}.",
                                      counts ? "holds counts" : "is wide", listed(assumed)));
  }
  if (!counts && input.has_layers)
    input.notes.emplace_back(
        "The matrix holds no raw counts, which a study of sequencing depth needs. Unless it is "
        "normalised already, use --normalize library-log.");
}

void resolve_kind_of_noise(StudyDraft& draft) {
  OptionMap& options = draft.options;
  const bool thins = asks_for_thinning(options);
  options.set_default(&NoiseSettings::noise, thins ? NoiseKind::thinning : NoiseKind::gaussian);
  if (!thins && options.has(&NoiseSettings::depth))
    throw InputError("--depths is for thinning, but --noise names another kind.",
                     "Leave --noise out, or give --sigmas instead.");
  if (!thins) return;
  if (options.list(&NoiseSettings::noise).size() > 1)
    throw InputError(
        "--noise lists thinning, whose levels are depths, with kinds whose levels are sigmas.",
        "Give thinning a sweep of its own.");
  if (options.has(&NoiseSettings::sigma))
    throw InputError("--sigmas is for added noise, and thinning adds none.",
                     "Give its levels as --depths 1,0.5,0.1.");
  if (!draft.data)
    throw InputError("Thinning takes a table of counts, but the data is generated.",
                     "Give a table, or another --noise.");
  if (const engine::Scale scale = options.get(&NoiseSettings::scale); mixes_columns(scale)) {
    throw InputError(fmt::format("--scale {} mixes the columns, which thinning chooses afresh.",
                                 choice_of(&NoiseSettings::scale, scale)),
                     "Use --scale standard, or leave it out.");
  }
}

std::vector<Index> columns_of_sparse(const OptionMap& options, const Data& table) {
  check_rows(table);
  check_normalizable(options, table);
  const std::vector<double> variances = column_variances(counts_of(options, table));
  const Index varying = count_varying(variances);
  check_varying(table, varying);
  return engine::most_variable(variances, most_variable_count(options, varying, table.source));
}

engine::NoiseData preprocess_counts(StudyDraft& draft) {
  Data& table = draft.data.value();
  draft.options.set_default(&NoiseSettings::scale, engine::Scale::center);
  check_batches(draft);
  engine::Counts counts = counts_of(draft.options, table);
  counts.columns = std::ssize(columns_of_sparse(draft.options, table));
  const Index latents = std::ranges::max(draft.options.list(&NoiseSettings::latents));
  engine::NoiseData data(std::move(counts), std::move(table.labels), latents);
  keep_kind_of_cells(table, data.example.kept);
  return data;
}

}  // namespace latentsweep::host
