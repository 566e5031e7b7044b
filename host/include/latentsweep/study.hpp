// What to train, on what, and how to follow it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <latentsweep/options.hpp>
#include <latentsweep/table.hpp>

namespace latentsweep {

// One trial's data. Each table that it has holds the rows that were asked for, with no missing
// cell, and has the same columns for every seed.
struct Sample {
  Table data;
  Table labels = {};  // one column of classes, which a noise study needs
  // For a width study, u: categories if it is text or whole numbers, unless `aux_type` says
  // otherwise. Without it the rows are in time order, and are cut into `frames`.
  Table aux = {};
  Table sources = {};  // for a width study, the true components
};

// The user's own data for each trial. Both functions are called from several threads at once, and
// more than once with the same arguments, to which they must give the same answer.
struct Generator {
  // A trial has one seed, below 2³¹, at every grid point. `rows` is `samples`, and for a width
  // study 5,000 more, which are held out at random. One fixed seed tells generators apart in a
  // folder.
  std::function<Sample(std::uint64_t seed, std::int64_t rows)> draw;
  // Optional, for a width study's probes: the sources of any rows, under the mixing of that seed.
  // It may give NaN for a row that the mixing cannot make.
  std::function<Table(std::uint64_t seed, const Table& data)> unmix = {};
};

// The user's own clustering, for a noise study: a number for each row of a noisy table. It is
// called as a generator's functions are, with the trial's seed.
using ClusterFunction =
    std::function<std::vector<std::int64_t>(const Table& x, std::uint64_t seed)>;

struct Study {
  std::string kind;  // "width" or "noise"
  Options options = {};
  // In place of files, by the option that would name one: "data", "labels", "aux_file", "sources".
  std::map<std::string, Table> tables = {};
  std::optional<Generator> generator = {};
  std::string place = {};  // where messages say that it stands, such as a spec's line
  ClusterFunction cluster = {};
};

struct Progress {
  double done = 0;  // of the estimated work, from 0 to 1
  std::int64_t finished_trials = 0;
  std::int64_t trials = 0;  // that this call has to run
};

// What was read or assumed, or what looks wrong with it.
struct Remark {
  enum class Kind { note, warning };

  std::string text;
  Kind kind = Kind::note;
  std::string remedy = {};  // if there is one
  std::string study = {};   // its name, where the sweep has several

  // As the command line prints it.
  std::string sentence() const {
    return (study.empty() ? "" : study + ": ") + (kind == Kind::warning ? "Warning: " : "") + text +
           (remedy.empty() ? "" : ' ' + remedy);
  }
};

// All are optional, and are called from any thread. Only `cancelled` is called from several at
// once.
struct Monitor {
  std::function<void(const Progress&)> progress = {};
  // Asked many times a second. After it says true once, the call ends within two seconds.
  std::function<bool()> cancelled = {};
  // Once, as training starts: sentences on what was read and assumed.
  std::function<void(const std::vector<std::string>& remarks)> starting = {};
  std::function<void(const std::string& warning)> warn = {};
  // The remarks of `starting` as data, one at a time and just before it.
  std::function<void(const Remark&)> remark = {};
};

// A call that has no partial result ended because its Monitor said so.
class LATENTSWEEP_API Cancelled : public Error {
 public:
  Cancelled() : Error("cancelled.") {}
};

}  // namespace latentsweep
