// The arrays of a kernel call: their checks, and each problem's part of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <latentsweep/kernels.hpp>

#include "kernels/shared/portable.hpp"

namespace latentsweep::api {

using Shape = std::vector<std::size_t>;

enum class Range : std::uint8_t { finite, not_negative, positive };

// Throws InputError, naming the first value that is out of range by its place in `shape`.
template <class Number>
void check_values(const std::string& name, std::span<const Number> values, const Shape& shape,
                  Range range);

// One length that several arrays must agree on. The first to have it sets it.
struct Axis {
  std::string meaning;  // in the plural
  Index most = 0;
  Index length = 0;
  std::string source = {};  // the clause that says where the length comes from
};

template <class Number>
class BatchInput {
 public:
  BatchInput(std::span<const Number> values, std::size_t size) : values_(values), size_(size) {}

  std::span<const Number> of(Index problem) const {
    return values_.subspan(values_.size() == size_ ? 0 : problem * size_, size_);
  }

  void append_to(std::vector<Number>& flat, Index problem) const {
    const std::span<const Number> part = of(problem);
    flat.insert(flat.end(), part.begin(), part.end());
  }

 private:
  std::span<const Number> values_;
  std::size_t size_;  // of one problem's part
};

// Learns from the inputs how many problems there are.
class BatchAxis {
 public:
  // Throws InputError unless `array` has these axes, perhaps after the batch's. It must outlive the
  // result.
  template <class Number>
  BatchInput<Number> read(const std::string& name, const Array<Number>& array,
                          const std::vector<Axis*>& axes, Range range = Range::finite);

  bool present() const { return axis_.length > 0; }
  Index problems() const { return present() ? axis_.length : 1; }

  // Zeros, with these axes after the batch's.
  template <class Number>
  Array<Number> result(const std::vector<Index>& lengths) const;

 private:
  Axis axis_{"problems", 1'000'000};
};

// Moves past the first values of `flat`, which become the problem's part of `result`.
template <class Number>
void take_part(std::span<const Number>& flat, Array<Number>& result, Index problem,
               Index problems) {
  const std::size_t size = result.values.size() / problems;
  std::copy_n(flat.begin(), size, result.values.begin() + problem * size);
  flat = flat.subspan(size);
}

}  // namespace latentsweep::api
