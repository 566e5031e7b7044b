// A presenter stands between a study and its users. It turns options and a table into the study's
// settings and data, and its answer into sentences, tables and figures.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/rounds.hpp"
#include "engine/core/study.hpp"
#include "host/report/results.hpp"

namespace latentsweep::host {

// What `StudyKind::open` is given, and fills in.
struct StudyDraft {
  OptionMap options;
  std::optional<Data> data = {};  // absent where no file was given
  const Generator* generator = nullptr;
  bool single = false;  // it is for one model, which is compared with no other
  ClusterFunction cluster = {};
  std::vector<Remark> remarks = {};

  void note(std::string text) { remarks.push_back({std::move(text)}); }
  void warn(std::string text, std::string remedy = "") {
    remarks.push_back({std::move(text), Remark::Kind::warning, std::move(remedy)});
  }
};

struct OpenStudy {
  std::shared_ptr<const engine::Study> study;
  Grid grid;
  // Asks the study for its answer, and presents that.
  std::function<Findings(engine::Results results, const kernels::Backend& backend)> findings;
  std::vector<std::string> whole_scores = {};  // those that count things
  // For --adaptive, where the study has that. Its grid then has every point that a round may take.
  std::function<engine::Round(engine::Results results, const kernels::Backend& backend)>
      next_round = {};
};

// For generated rows, as a note.
std::string embedding_note(engine::TrialId trial);

// These are the checks that every study makes. All throw InputError.

// There must be one of a file, a generator and `generate`, and no `samples` for a file.
void check_source(const StudyDraft& draft, const Option& generate, const Option& samples);

// That there are enough, in classes that can be scored; and that some column varies.
void check_rows(const Data& table);
void check_varying(const Data& table, Index varying);

// Takes the features and the labels out of the draft's table, without the constant columns, among
// which are those with nothing observed.
engine::Observed take_observed(StudyDraft& draft);

// `rank` is that of the table, or at least `latents`.
void check_latents(Index latents, const std::string& source, Index rows, Index columns, Index rank);

// For a table of new rows. `trained` is as a model keeps it, so it may be any number.
void check_feature_count(const Data& data, double trained);
engine::Matrix take_features(Data& data, double trained);

// The choices of an `engine::Scale`.
inline std::vector<std::string> scale_names() {
  return {"none", "center", "standard", "whiten", "robust"};
}

}  // namespace latentsweep::host
