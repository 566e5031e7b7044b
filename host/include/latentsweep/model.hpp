// Single models: fit one, or take one from a sweep; transform new rows; save and load.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <latentsweep/array.hpp>
#include <latentsweep/study.hpp>

namespace latentsweep {

// It never changes, so copies are cheap and any number of threads may use one. It needs neither
// the device that it was trained on nor its sweep's folder.
class LATENTSWEEP_API Model {
 public:
  // Trial 0 of a study with one grid point, without a folder. Its options may include "seed",
  // "device", "threads" and "memory". Unlike a sweep's, "widths" is 64 by default, "sigmas" is 0,
  // and "split" is "none" unless labels, sources or "train_rows" call for held-out rows.
  // Throws Error where training diverges.
  static Model fit(const Study& study, const Monitor& monitor = {});
  // By its id in trials.csv; by default the recommended fit. `sweep` is a `StudyResult::sweep`, for
  // a folder that later sweeps may have written to.
  static Model from_sweep(const std::filesystem::path& folder, const std::string& trial = "",
                          const std::string& study = "", const std::string& sweep = "");

  // Later releases read what earlier ones saved. Newer or damaged bytes are an InputError.
  static Model load(const std::filesystem::path& file);
  static Model from_bytes(std::string_view bytes);
  void save(const std::filesystem::path& file) const;
  std::string to_bytes() const;

  // As `latentsweep transform`: `latent_1` … and for a GPLVM `variance_1` …, with NaN in a row that
  // was dropped. The options are "device", by default "cpu", "threads", and that command's options
  // for reading, such as "missing". Only a file is transposed, where its study's was.
  Table transform(const Table& rows, const Options& options = {},
                  const Monitor& monitor = {}) const;
  Table transform(const std::filesystem::path& file, const Options& options = {},
                  const Monitor& monitor = {}) const;

  std::string kind() const;  // "width" or "noise"
  Options options() const;   // its study's, resolved, with the one value that it had on each axis
  // Its features' names, in order. There are none where the data's columns had none.
  std::vector<std::string> features() const;
  // By their columns in trials.csv, without those that compare trials.
  std::map<std::string, double> scores() const;
  std::map<std::string, Array<double>> arrays() const;  // see docs/store.md
  std::string device() const;                           // that it was trained on
  std::string warning() const;  // empty, unless it did not converge or learnt nothing

 private:
  struct Contents;
  explicit Model(Contents contents);

  std::shared_ptr<const Contents> contents_;
};

}  // namespace latentsweep
