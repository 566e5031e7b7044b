// A user's functions that draw each trial's rows, and the checks that hold all draws to one shape.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <latentsweep/study.hpp>

#include "engine/core/observed.hpp"
#include "host/options/binding.hpp"

namespace latentsweep::host {

// One call's rows, all finite. A part that the generator does not give is empty.
struct Draw {
  std::string source;                // what messages call it
  std::vector<std::string> columns;  // of x
  engine::Matrix x;
  engine::Labels labels = {};
  engine::Matrix aux = {};  // with each column of text numbered in order of first appearance
  bool aux_has_text = false;
  engine::Matrix sources = {};
};

// Any number of threads may use one. Its members throw InputError, and whatever the functions do.
class UserGenerator {
 public:
  // Draws the example twice, to see that it follows from the seed, and records its checksum among
  // the options, or holds it to the one that is there.
  UserGenerator(Generator functions, Index example_rows, OptionMap& options);

  // Below 2³¹, which every library takes, and different for each trial of a study.
  static std::uint64_t seed_of(engine::TrialId trial);
  // "the generator's data (seed 7, 300 rows)", for messages.
  static std::string place(const std::string& part, engine::TrialId trial, Index rows);

  // From a fixed seed. Defaults follow from it, and each trial's draw must have its shape.
  const Draw& example() const { return example_; }
  const engine::Matrix& unmixed_example() const {
    return unmixed_example_;
  }  // empty without `unmix`

  Draw draw(engine::TrialId trial, Index rows) const;
  // Of rows that the trial drew, whose sources must be finite.
  engine::Matrix unmix(engine::TrialId trial, const engine::Matrix& x) const;
  // Of any rows. Those outside the mixing's range may give NaN.
  engine::Matrix unmix_anywhere(engine::TrialId trial, const engine::Matrix& x) const;

 private:
  std::string draw_example(Index rows);  // returns its checksum
  void check_shape(const std::string& where, Index columns, Index expected) const;

  Generator functions_;
  Draw example_;
  engine::Matrix unmixed_example_;
};

}  // namespace latentsweep::host
