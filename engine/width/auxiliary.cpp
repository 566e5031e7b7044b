#include "engine/width/auxiliary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "engine/core/errors.hpp"

namespace latentsweep::engine {
namespace {

using Columns = std::vector<SideColumn>;

bool is_text(const SideColumn& column) {
  return column.numbers.empty();
}

bool has_fractions(const SideColumn& column) {
  return std::ranges::any_of(column.numbers, [](double v) { return v != std::floor(v); });
}

std::string quoted_names(const Columns& columns) {
  constexpr std::size_t kMostNames = 4;
  if (columns.size() > kMostNames) return fmt::format("{} columns", columns.size());
  std::string names;
  for (const SideColumn& column : columns) {
    names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", column.name);
  }
  return names;
}

Matrix as_numbers(const Columns& columns, const std::string& place, const std::string& remedy) {
  Matrix values(std::ssize(columns.at(0).categories.classes), std::ssize(columns));
  for (Index j = 0; j < values.columns; ++j) {
    if (is_text(columns[j])) {
      throw InputError(fmt::format("{}: column \"{}\" holds text, where numbers are needed.", place,
                                   columns[j].name),
                       remedy);
    }
    for (Index i = 0; i < values.rows; ++i) values(i, j) = columns[j].numbers[i];
  }
  return values;
}

std::vector<std::int32_t> joint_categories(const Columns& columns, Index rows) {
  std::vector<std::int32_t> joint(rows);
  for (const SideColumn& column : columns) {
    std::map<std::pair<std::int32_t, std::int32_t>, std::int32_t> numbers;
    for (Index i = 0; i < rows; ++i) {
      const auto next = static_cast<std::int32_t>(numbers.size());
      joint[i] = numbers.try_emplace({joint[i], column.categories.classes[i]}, next).first->second;
    }
  }
  return joint;
}

bool varies_within(const Auxiliary& u, const Recording& recording) {
  const Index first = recording.rows.front();
  return std::ranges::any_of(recording.rows, [&](Index row) {
    return u.categorical() ? u.categories[row] != u.categories[first]
                           : !std::ranges::equal(u.values.row(row), u.values.row(first));
  });
}

// A shuffled pair takes its u from the same recording, so only variation within one teaches.
void check_variation(const Auxiliary& u, const std::string& name, const Table& table,
                     const std::vector<Recording>& recordings, std::vector<std::string>& remarks) {
  const Index constant = std::ranges::count_if(
      recordings, [&](const Recording& recording) { return !varies_within(u, recording); });
  if (constant == std::ssize(recordings)) {
    const std::string where = constant == 1
                                  ? fmt::format("in all {} rows", table.rows)
                                  : fmt::format("within each of the {} recordings", constant);
    throw InputError(
        fmt::format("{}: u ({}) never varies: it has 1 value {}.", table.source, name, where),
        "Choose a u that changes within a recording, or leave it out to use frames.");
  }
  if (constant > 0) {
    remarks.push_back(
        fmt::format("u is constant in {} of the {} recordings, so nothing is learnt "
                    "from those.",
                    constant, recordings.size()));
  }
}

}  // namespace

Auxiliary read_auxiliary(Options& options, const Table& table,
                         const std::vector<Recording>& recordings,
                         std::vector<std::string>& remarks) {
  const std::string key = options.has("aux") ? "aux" : "aux_file";
  const Columns& columns = table.side.at(key);
  const std::string name = quoted_names(columns);
  const bool assumed = !options.has("aux_type");
  options.set_default(
      "aux_type",
      std::string(std::ranges::any_of(columns, has_fractions) ? "continuous" : "categorical"));

  Auxiliary u;
  std::string kind = "continuous";
  if (options.get<std::string>("aux_type") == "continuous") {
    u.values = as_numbers(columns, fmt::format("A continuous u from {}", flag_name(key)),
                          "Leave that column out, or use --aux-type categorical.");
  } else {
    u.categories = joint_categories(columns, table.rows);
    const Index count = std::ranges::max(u.categories) + 1;
    if (2 * count > table.rows) {
      throw InputError(fmt::format("{}: u ({}) has {} different values in {} rows, too many for "
                                   "categories.",
                                   table.source, name, count, table.rows),
                       "Use --aux-type continuous, or a u with fewer values.");
    }
    kind = fmt::format("categorical, with {} {}values", count, columns.size() > 1 ? "joint " : "");
  }
  check_variation(u, name, table, recordings, remarks);
  if (assumed) {
    remarks.push_back(fmt::format("u ({}) is taken as {}, since it holds {}; --aux-type sets this.",
                                  name, kind, u.categorical() ? "text or integers" : "fractions"));
  }
  return u;
}

Matrix read_sources(const Options& options, const Table& table) {
  if (!options.has("sources")) return {};
  return as_numbers(table.side.at("sources"), options.get<std::string>("sources"),
                    "Give --sources a file with one column of numbers for each source.");
}

}  // namespace latentsweep::engine
