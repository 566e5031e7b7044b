#include "host/input/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>

#include "engine/core/errors.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;

// Finds columns by their exact name, or else whatever its case and surrounding spaces.
class NameIndex {
 public:
  explicit NameIndex(const std::vector<std::string>& header) : header_(header) {}

  // Ascending.
  std::span<const std::size_t> find(const std::string& name) const {
    for (std::size_t i = exact_.empty() ? 0 : header_.size(); i < header_.size(); ++i) {
      exact_[column_name(header_, i)].push_back(i);
      folded_[folded_name(column_name(header_, i))].push_back(i);
    }
    if (const auto same = exact_.find(name); same != exact_.end()) return same->second;
    const auto alike = folded_.find(folded_name(name));
    if (alike == folded_.end()) return {};
    return alike->second;
  }

 private:
  const std::vector<std::string>& header_;
  mutable std::map<std::string, std::vector<std::size_t>> exact_, folded_;  // made when needed
};

// Finds a column by its name, or else by its position from 1.
class ColumnFinder {
 public:
  ColumnFinder(const std::vector<std::string>& header, const std::string& source)
      : header_(header), source_(source), names_(header) {}

  std::size_t find(const std::string& column, std::string_view flag) const {
    if (const std::span positions = names_.find(column); !positions.empty()) {
      if (positions.size() == 1) return positions[0];
      throw InputError(fmt::format("{}: columns {} and {} are both called {}.", source_,
                                   positions[0] + 1, positions[1] + 1, in_quotes(column)),
                       fmt::format("Give {} the column's position.", flag));
    }
    std::size_t position = 0;
    const char* const end = column.data() + column.size();
    const bool is_position = std::from_chars(column.data(), end, position).ptr == end;
    if (is_position && position >= 1 && position <= header_.size()) return position - 1;

    std::vector<std::string> titles;
    titles.reserve(header_.size());
    for (std::size_t i = 0; i < header_.size(); ++i) titles.push_back(column_title(header_, i));
    throw InputError(
        fmt::format("{} has no column {}, which {} names.", source_, in_quotes(column), flag),
        is_position
            ? fmt::format("Positions run from 1 to {}.", header_.size())
            : suggestion(column, header_, fmt::format("Its columns are {}.", listed(titles))));
  }

 private:
  const std::vector<std::string>& header_;
  const std::string& source_;
  NameIndex names_;
};

// R and pandas write row names and row numbers under an empty first name.
bool starts_with_row_names(const std::vector<std::string>& header) {
  return header.size() > 1 && header[0].empty();
}

// Returns the flag that took each column, or nothing. The labels may be set aside as well.
std::vector<std::string> set_aside(const std::vector<std::string>& header,
                                   const engine::Options& options,
                                   const std::vector<std::string>& keys, const std::string& source,
                                   ColumnChoice& choice) {
  const ColumnFinder finder(header, source);
  std::vector<std::string> taken_by(header.size());
  for (const std::string& key : keys) {
    const std::string flag = engine::flag_name(key);
    for (const std::string& column : options.list<std::string>(key)) {
      const std::size_t position = finder.find(column, flag);
      if (taken_by[position] == flag) {
        throw InputError(fmt::format("{}: {} names column {} twice.", source, flag,
                                     column_title(header, position)),
                         "List each column once.");
      }
      taken_by[position] = flag;
      choice.side[key].push_back(position);
    }
  }
  return taken_by;
}

// Without names, positions hold only in a file as wide as the model's. One that has just the
// features has them in the same order.
ColumnChoice choose_features_alone(const std::vector<std::string>& header,
                                   const ColumnLayout& trained, const std::string& source) {
  const std::vector<NamedColumn>& features = trained.features;
  if (header.size() != features.size()) {
    throw InputError(fmt::format("{} has {} and no header, and the model's file had {}.", source,
                                 counted(std::ssize(header), "column"), trained.unnamed_columns),
                     fmt::format("Give the same columns in the same order, or only the {}.",
                                 counted(std::ssize(features), "feature")));
  }
  std::vector<std::size_t> sorted(features.size());
  std::ranges::transform(features, sorted.begin(), &NamedColumn::position);
  std::ranges::sort(sorted);
  ColumnChoice choice;
  choice.named = true;
  for (const NamedColumn& feature : features) {
    choice.features.push_back(std::ranges::lower_bound(sorted, feature.position) - sorted.begin());
  }
  return choice;
}

}  // namespace

std::string column_title(const NamedColumn& column) {
  const bool unnamed = column.name == name_by_position(column.position);
  return unnamed ? std::to_string(column.position + 1) : in_quotes(column.name);
}

std::string column_title(const std::vector<std::string>& header, std::size_t position) {
  return column_title({column_name(header, position), position});
}

std::string name_by_position(std::size_t position) {
  return fmt::format("column {}", position + 1);
}

std::string column_name(const std::vector<std::string>& header, std::size_t position) {
  return header[position].empty() ? name_by_position(position) : header[position];
}

LeftOut left_out(const std::vector<std::string>& header, std::size_t position, std::string reason) {
  return {column_name(header, position), column_title(header, position), std::move(reason)};
}

std::vector<LeftOut> annotations_around(std::vector<std::string> names, std::size_t first,
                                        std::size_t end, std::size_t offset) {
  std::vector<LeftOut> columns;
  names.insert(names.begin(), offset, "");
  for (std::size_t i = offset; i < names.size(); ++i) {
    if (i - offset < first || i - offset >= end)
      columns.push_back(left_out(names, i, "about the features, and no sample"));
  }
  return columns;
}

std::string left_out_sentence(const std::vector<LeftOut>& columns, const std::string& rows) {
  constexpr std::size_t kMostNamed = 6;
  std::vector<std::pair<std::string, std::vector<std::string>>> by_reason;
  for (const LeftOut& column : columns) {
    auto group =
        std::ranges::find_if(by_reason, [&](const auto& g) { return g.first == column.reason; });
    if (group == by_reason.end()) group = by_reason.insert(group, {column.reason, {}});
    group->second.push_back(column.title);
  }
  std::string text = rows;
  for (const auto& [reason, titles] : by_reason) {
    text += fmt::format("{}column{} {} ({})", text.empty() ? "" : "; ",
                        titles.size() > 1 ? "s" : "", listed(titles, kMostNamed), reason);
  }
  return text.empty() ? "" : fmt::format(" Left out: {}.", text);
}

ColumnChoice choose_columns(const std::vector<std::string>& header, const engine::Options& options,
                            const std::vector<std::string>& side_keys, const std::string& source) {
  const ColumnFinder finder(header, source);
  ColumnChoice choice;
  if (options.has("label"))
    choice.label = finder.find(options.get<std::string>("label"), "--label");

  const std::vector<std::string> aside = set_aside(header, options, side_keys, source, choice);
  const auto has_role = [&](std::size_t position) {
    return position == choice.label || !aside[position].empty();
  };
  choice.row_names = starts_with_row_names(header) && !has_role(0);

  std::vector<bool> dropped(header.size());
  if (options.has("drop")) {
    for (const std::string& column : options.list<std::string>("drop")) {
      dropped[finder.find(column, "--drop")] = true;
    }
  }

  choice.named = options.has("columns");
  if (choice.named) {
    std::vector<bool> taken(header.size());
    for (const std::string& column : options.list<std::string>("columns")) {
      const std::size_t position = finder.find(column, "--columns");
      if (taken[position] || position == choice.label) {
        throw InputError(
            fmt::format("{}: --columns names column {}{}.", source, column_title(header, position),
                        taken[position] ? " twice" : ", which holds the labels"),
            "List each feature once, and not the labels.");
      }
      if (!aside[position].empty()) {
        throw InputError(fmt::format("{}: both --columns and {} name column {}.", source,
                                     aside[position], column_title(header, position)),
                         "A column that is set aside is no feature: take it out of --columns.");
      }
      taken[position] = true;
      if (position == 0) choice.row_names = false;
      if (!dropped[position]) choice.features.push_back(position);
    }
    for (std::size_t position = 0; position < header.size(); ++position) {
      if (has_role(position) || (taken[position] && !dropped[position])) continue;
      choice.left_out.push_back(
          left_out(header, position, dropped[position] ? "--drop" : "not in --columns"));
    }
    return choice;
  }

  for (std::size_t position = 0; position < header.size(); ++position) {
    if (has_role(position)) continue;
    const bool row_names = position == 0 && header[0].empty();
    if (dropped[position] || row_names) {
      choice.left_out.push_back(
          left_out(header, position, dropped[position] ? "--drop" : "row names"));
    } else {
      choice.features.push_back(position);
    }
  }
  return choice;
}

ColumnChoice choose_all_aside(const std::vector<std::string>& header, const std::string& key) {
  ColumnChoice choice;
  choice.side_only = true;
  choice.row_names = starts_with_row_names(header);
  for (std::size_t i = choice.row_names ? 1 : 0; i < header.size(); ++i) {
    choice.side[key].push_back(i);
  }
  return choice;
}

ColumnChoice choose_as_trained(const std::vector<std::string>& header, const ColumnLayout& trained,
                               const std::string& source) {
  if (trained.unnamed_columns > 0 && trained.unnamed_columns != header.size() &&
      header.back() == name_by_position(header.size() - 1)) {
    return choose_features_alone(header, trained, source);
  }
  const NameIndex names(header);
  std::vector<bool> taken(header.size());
  std::vector<std::string> absent;
  const auto find_all = [&](const std::vector<NamedColumn>& columns) {
    std::vector<std::size_t> positions;
    for (const NamedColumn& column : columns) {
      const std::span named = names.find(column.name);
      if (named.size() > 1 && !std::ranges::binary_search(named, column.position)) {
        throw InputError(fmt::format("{}: columns {} and {} are both called {}.", source,
                                     named[0] + 1, named[1] + 1, in_quotes(column.name)),
                         "Rename the one that the model was not trained on.");
      }
      const std::size_t position = named.size() == 1 ? named[0] : column.position;
      if (named.empty() || taken[position]) {
        absent.push_back(in_quotes(column.name));
      } else {
        taken[position] = true;
        positions.push_back(position);
      }
    }
    return positions;
  };

  ColumnChoice choice;
  choice.named = true;
  choice.features = find_all(trained.features);
  if (!absent.empty()) {
    throw InputError(
        fmt::format("{} lacks {} of the model's {}: {}.", source, absent.size(),
                    counted(std::ssize(trained.features), "feature"), listed(absent)),
        trained.unnamed_columns > 0
            ? "The model's file had no header, so give this one none."
            : "Give a file with every column that the model was trained on, under the same names.");
  }
  choice.row_names = starts_with_row_names(header) && !taken[0];
  for (const auto& [key, columns] : trained.side) {
    taken.assign(header.size(), false);  // two options may name one column
    const std::vector<std::size_t> positions = find_all(columns);
    if (positions.size() == columns.size()) choice.side[key] = positions;
  }
  return choice;
}

}  // namespace latentsweep::host
