#include "host/api/draws.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <utility>

#include "engine/core/errors.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::api {
namespace {

using engine::Matrix;
using host::counted;

constexpr double kLargestValue = 1e100;  // so that sums of squares stay finite

// One table of an answer, which has the rows that were asked for unless it has no columns.
class Part {
 public:
  Part(const Table& table, const char* name, std::uint64_t seed, Index rows)
      : columns_(table.columns),
        rows_(rows),
        place_(engine::UserGenerator::place(name, seed, rows)) {
    for (Index j = 0; j < columns(); ++j) {
      const Index numbers = std::ssize(columns_[j].numbers);
      const Index texts = std::ssize(columns_[j].texts);
      if (numbers > 0 && texts > 0) {
        throw engine::InputError(column_place(j) + ": it has both numbers and texts.",
                                 "Give each column one or the other.");
      }
      if (numbers + texts == rows) continue;
      throw engine::InputError(
          fmt::format("{}: it has {}.", column_place(j), counted(numbers + texts, "row")),
          "Return exactly as many rows as were asked for, with an observation in each.");
    }
  }

  const std::string& place() const { return place_; }
  Index columns() const { return std::ssize(columns_); }
  bool is_text(Index j) const { return !columns_[j].texts.empty(); }

  void require_columns() const {
    if (columns() > 0) return;
    throw engine::InputError(place_ + ": it has no columns.", "Return a table of numbers.");
  }

  void require_numbers() const {
    for (Index j = 0; j < columns(); ++j) {
      if (!is_text(j)) continue;
      throw engine::InputError(fmt::format("{}: it holds text, such as {}.", column_place(j),
                                           host::in_quotes(columns_[j].texts[0])),
                               "Return numbers here: only labels and aux may be text.");
    }
  }

  void require_every_cell() const {
    for (Index j = 0; j < columns(); ++j) {
      for (Index i = 0; i < rows_; ++i) {
        const Column& column = columns_[j];
        if (is_text(j) ? !column.texts[i].empty() : std::abs(column.numbers[i]) <= kLargestValue) {
          continue;
        }
        throw engine::InputError(
            fmt::format("{}, row {}, column {}: it is {}.", place_, i + 1, title(j),
                        is_text(j) ? "empty" : fmt::to_string(column.numbers[i])),
            fmt::format("Give every cell a value, and keep numbers within ±{}.", kLargestValue));
      }
    }
  }

  engine::Labels classes(Index j) const {
    engine::Labels labels;
    std::map<std::string, std::int32_t> numbers;
    for (Index i = 0; i < rows_; ++i) {
      // Adding 0 makes one class of −0 and 0.
      const std::string name =
          is_text(j) ? columns_[j].texts[i] : fmt::to_string(columns_[j].numbers[i] + 0.0);
      const auto [entry, is_new] = numbers.try_emplace(name, std::ssize(numbers));
      if (is_new) labels.names.push_back(name);
      labels.classes.push_back(entry->second);
    }
    return labels;
  }

  // A text becomes the number of its class.
  Matrix matrix() const {
    if (columns() == 0) return {};
    Matrix x(rows_, columns());
    for (Index j = 0; j < columns(); ++j) {
      const engine::Labels labels = is_text(j) ? classes(j) : engine::Labels();
      for (Index i = 0; i < rows_; ++i) {
        x(i, j) = is_text(j) ? labels.classes[i] : columns_[j].numbers[i];
      }
    }
    return x;
  }

 private:
  std::string title(Index j) const {
    return columns_[j].name.empty() ? std::to_string(j + 1) : host::in_quotes(columns_[j].name);
  }
  std::string column_place(Index j) const { return place_ + ", column " + title(j); }

  const std::vector<Column>& columns_;
  Index rows_;
  std::string place_;
};

}  // namespace

engine::Draw checked_draw(const Generator& generator, std::uint64_t seed, Index rows) {
  const Sample sample = generator.draw(seed, rows);
  const Part data(sample.data, "data", seed, rows);
  const Part labels(sample.labels, "labels", seed, rows);
  const Part aux(sample.aux, "aux", seed, rows);
  const Part sources(sample.sources, "sources", seed, rows);
  data.require_columns();
  for (const Part* part : {&data, &sources}) part->require_numbers();
  for (const Part* part : {&data, &labels, &aux, &sources}) part->require_every_cell();
  if (labels.columns() > 1) {
    throw engine::InputError(
        fmt::format("{}: they have {}.", labels.place(), counted(labels.columns(), "column")),
        "Return one column of classes.");
  }

  engine::Draw draw{data.place(), {}, data.matrix()};
  for (const Column& column : sample.data.columns) draw.columns.push_back(column.name);
  if (labels.columns() == 1) draw.labels = labels.classes(0);
  draw.aux = aux.matrix();
  for (Index j = 0; j < aux.columns(); ++j) draw.aux_has_text = draw.aux_has_text || aux.is_text(j);
  draw.sources = sources.matrix();
  return draw;
}

Matrix checked_unmixing(const Generator& generator, std::uint64_t seed,
                        std::vector<std::string> columns, const Matrix& x) {
  Table rows = Table::from_rows(x.values, x.columns);
  for (Index j = 0; j < x.columns; ++j) rows.columns[j].name = std::move(columns[j]);
  const Table answer = generator.unmix(seed, rows);
  const Part sources(answer, "unmix", seed, x.rows);
  sources.require_columns();
  sources.require_numbers();
  return sources.matrix();
}

}  // namespace latentsweep::api
