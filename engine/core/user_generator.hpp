// A user's functions that draw each trial's rows, and the checks that hold all draws to one shape.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "engine/core/table.hpp"
#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

// The option that tells one generator from another. Only a kind with a generator declares it.
inline constexpr const char* kGeneratorKey = "generator";

// One call's rows, all finite. A part that the generator does not give is empty.
struct Draw {
  std::string source;                // what messages call it
  std::vector<std::string> columns;  // of x
  Matrix x;
  Labels labels = {};
  Matrix aux = {};  // with each column of text numbered in order of first appearance
  bool aux_has_text = false;
  Matrix sources = {};
};

// Any number of threads may use one. Its members throw InputError, and whatever the functions do.
class UserGenerator {
 public:
  using DrawRows = std::function<Draw(std::uint64_t seed, Index rows)>;
  // A row out for each row in, which need not be finite.
  using UnmixRows =
      std::function<Matrix(std::uint64_t seed, std::vector<std::string> columns, const Matrix& x)>;

  // Draws the example. `unmix` may be empty.
  UserGenerator(DrawRows draw, UnmixRows unmix, Index example_rows);

  // Below 2³¹, which every library takes, and different for each trial of a study.
  static std::uint64_t seed_of(TrialId trial);
  // "the generator's data (seed 7, 300 rows)", for messages.
  static std::string place(const std::string& part, std::uint64_t seed, Index rows);
  // Tells how to draw the rows of embedding.csv again.
  static std::string embedding_note(TrialId trial);

  // From a fixed seed. Defaults follow from it, and each trial's draw must have its shape.
  const Draw& example() const { return example_; }
  const Matrix& unmixed_example() const { return unmixed_example_; }  // empty without `unmix`

  Draw draw(TrialId trial, Index rows) const;
  // Of rows that the trial drew, whose sources must be finite.
  Matrix unmix(TrialId trial, const Matrix& x) const;
  // Of any rows. Those outside the mixing's range may give NaN.
  Matrix unmix_anywhere(TrialId trial, const Matrix& x) const;

 private:
  DrawRows draw_;
  UnmixRows unmix_;
  Draw example_;
  Matrix unmixed_example_;
};

}  // namespace latentsweep::engine
