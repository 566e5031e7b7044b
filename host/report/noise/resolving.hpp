// Checks the noise study's options against its data, and fills in those that depend on it. All
// throw InputError.
#pragma once

#include <optional>
#include <string>

#include "engine/noise/embedding.hpp"
#include "host/input/screening/account.hpp"
#include "host/report/presenter/presenter.hpp"

namespace latentsweep::host {

OptionTable declared(Of<engine::NoiseSettings>);

engine::NoiseData resolve_noise(StudyDraft& draft);

// Its first part: the table that noise is added to, from a file or a generator of either kind.
engine::Preprocessed preprocess_file(StudyDraft& draft);
engine::NoiseData preprocess_counts(StudyDraft& draft);  // for thinning
engine::NoiseData preprocess_generated(StudyDraft& draft);
engine::NoiseData preprocess_drawn(StudyDraft& draft, std::string& source);

// Fills in the list of methods, and gives the data the user's own.
void resolve_methods(StudyDraft& draft, engine::NoiseData& data);

// --top-variable, or else all those that vary.
Index most_variable_count(const OptionMap& options, Index varying, const std::string& source);
// Their places.
std::vector<Index> columns_of_sparse(const OptionMap& options, const Data& table);

bool asks_for_thinning(const OptionMap& options);
void resolve_kind_of_noise(StudyDraft& draft);

engine::Labels batches_of(const Data& table);  // empty without --group
void check_batches(StudyDraft& draft);

// As `StudyKind::adapt`, `transform` and `preview`.
void adapt_to_counts(OptionMap& options, Input& input, bool single);
Table place_new_rows(const OptionMap& options, const engine::Arrays& kept, Data data,
                     const kernels::Backend& backend);
void preview_preprocessing(const OptionMap& options, Input& input, Account& account);

inline bool mixes_columns(engine::Scale scale) {
  return scale == engine::Scale::whiten || scale == engine::Scale::robust;
}

// Tables of counts. Raw ones need --normalize, and logarithms must not get it again.

bool holds_counts(const Data& table);      // and not only 0 and 1
bool holds_raw_counts(const Data& table);  // whose rows differ in depth
void check_thinnable(const Data& table);
void check_normalizable(const OptionMap& options, const Data& table);
// Checks a dense table, and applies --normalize.
void normalize_counts(const OptionMap& options, Data& table);

std::optional<Doubt> doubt_counts(const OptionMap& options, const Data& table);

// A model keeps what kind of cells it was fitted to, before --normalize, and new rows must be of
// it.
void keep_kind_of_cells(const Data& table, engine::Arrays& kept);
std::optional<Doubt> doubt_new_counts(const OptionMap& options, const engine::Arrays& kept,
                                      const Data& table);

}  // namespace latentsweep::host
