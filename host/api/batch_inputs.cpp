#include "host/api/batch_inputs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "engine/core/errors.hpp"
#include "host/text/numbers.hpp"
#include "kernels/shared/long_arrays.hpp"

namespace latentsweep::api {
namespace {

// As NumPy writes it.
std::string shape_text(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::string place_text(const std::string& name, const Shape& shape, std::size_t position) {
  if (shape.empty()) return name;
  Shape indices(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    indices[axis] = position % shape[axis];
  }
  return fmt::format("{}[{}]", name, fmt::join(indices, ", "));
}

std::string wanted_shapes(const std::vector<Axis*>& axes) {
  if (axes.empty()) return "Give one number, or one for each problem of a batch.";
  std::vector<std::string> meanings;
  meanings.reserve(axes.size());
  for (const Axis* axis : axes) meanings.push_back(axis->meaning);
  return fmt::format("Give it as {0}, or as problems × {0} for a batch.",
                     fmt::join(meanings, " × "));
}

void check_count(const std::string& name, const Shape& shape, std::size_t count) {
  double product = 1;  // an integer could wrap round to the count
  for (const std::size_t length : shape) product *= length;
  if (product != count) {
    throw engine::InputError(fmt::format("{} has the shape {}, but {}.", name, shape_text(shape),
                                         host::counted(count, "value")),
                             "Give as many values as the product of its lengths.");
  }
}

void agree(Axis& axis, Index length, const std::string& subject, const std::string& remedy) {
  if (axis.length == 0) {
    if (length > axis.most) {
      throw engine::InputError(
          fmt::format("{}, and the limit is {} {}.", subject, axis.most, axis.meaning),
          fmt::format("Give fewer {}.", axis.meaning));
    }
    axis.length = length;
    axis.source = subject;
  } else if (length != axis.length) {
    throw engine::InputError(fmt::format("{}, but the number of {} must be {}, since {}.", subject,
                                         axis.meaning, axis.length, axis.source),
                             remedy);
  }
}

}  // namespace

template <class Number>
void check_values(const std::string& name, std::span<const Number> values, const Shape& shape,
                  Range range) {
  const char* const wanted = range == Range::finite     ? "finite numbers"
                             : range == Range::positive ? "finite numbers above 0"
                                                        : "finite numbers of 0 or more";
  kernels::write_in_pieces(std::ssize(values), [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) {
      const Number value = values[i];
      if (std::isfinite(value) &&
          (range == Range::finite || value > 0 || (value == 0 && range == Range::not_negative))) {
        continue;
      }
      throw engine::InputError(fmt::format("{} is {}.", place_text(name, shape, i),
                                           std::isnan(value) ? "NaN" : fmt::format("{}", value)),
                               fmt::format("Give only {}.", wanted));
    }
  });
}

template <class Number>
BatchInput<Number> BatchAxis::read(const std::string& name, const Array<Number>& array,
                                   const std::vector<Axis*>& axes, Range range) {
  const Shape& shape = array.shape;
  const std::string subject = fmt::format("{} has the shape {}", name, shape_text(shape));
  const std::string remedy = wanted_shapes(axes);
  if (array.values.empty()) {
    throw engine::InputError(shape.empty() ? name + " is empty." : subject + ", and is empty.",
                             remedy);
  }
  check_count(name, shape, array.values.size());
  const bool batched = shape.size() == axes.size() + 1;
  if (!batched && shape.size() != axes.size()) throw engine::InputError(subject + ".", remedy);

  auto length = shape.begin();
  if (batched) {
    agree(axis_, *length++, subject,
          "Give every batched input the same first axis, and a shared input none.");
  }
  for (Axis* axis : axes) agree(*axis, *length++, subject, remedy);
  check_values<Number>(name, array.values, shape, range);
  return {array.values, array.values.size() / (batched ? shape[0] : 1)};
}

template <class Number>
Array<Number> BatchAxis::result(const std::vector<Index>& lengths) const {
  Array<Number> array;
  if (present()) array.shape.push_back(problems());
  Index size = problems();
  for (const Index length : lengths) {
    array.shape.push_back(length);
    size *= length;
  }
  array.values.reserve(size);
  kernels::write_in_pieces(size, [&](Index /*first*/, Index end) { array.values.resize(end); });
  return array;
}

template void check_values(const std::string&, std::span<const double>, const Shape&, Range);
template BatchInput<float> BatchAxis::read(const std::string&, const Array<float>&,
                                           const std::vector<Axis*>&, Range);
template BatchInput<double> BatchAxis::read(const std::string&, const Array<double>&,
                                            const std::vector<Axis*>&, Range);
template Array<float> BatchAxis::result(const std::vector<Index>&) const;
template Array<double> BatchAxis::result(const std::vector<Index>&) const;

}  // namespace latentsweep::api
