#include "host/input/columns.hpp"

#include <fmt/format.h>

#include "host/input/formats/bytes.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

class ColumnFinder {
 public:
  ColumnFinder(const std::vector<std::string>& header, const std::string& source)
      : header_(header), source_(source) {}

  // By their exact name, or else whatever its case and surrounding spaces. Ascending.
  const std::vector<std::size_t>& named(const std::string& name) {
    for (std::size_t i = exact_.empty() ? 0 : header_.size(); i < header_.size(); ++i) {
      exact_[column_name(header_, i)].push_back(i);
      folded_[folded_name(column_name(header_, i))].push_back(i);
    }
    return exact_.contains(name) ? exact_[name] : folded_[folded_name(name)];
  }

  // By its name, or else by its position from 1.
  std::size_t find(const std::string& column, const std::string& flag) {
    if (named(column).size() == 1) return named(column)[0];
    if (named(column).size() > 1) throw twins(column, "Give " + flag + " the column's position.");
    const std::optional<Index> position = to_index(column);
    if (position >= 1 && position <= std::ssize(header_)) return *position - 1;

    std::vector<std::string> titles(header_.size());
    for (std::size_t i = 0; i < header_.size(); ++i) titles[i] = column_title(header_, i);
    throw InputError(
        fmt::format("{} has no column {}, which {} names.", source_, in_quotes(column), flag),
        position ? fmt::format("Positions run from 1 to {}.", header_.size())
                 : suggestion(column, header_, fmt::format("Its columns are {}.", listed(titles))));
  }

  InputError twins(const std::string& name, const std::string& remedy) {
    return {fmt::format("{}: columns {} and {} are both called {}.", source_, named(name)[0] + 1,
                        named(name)[1] + 1, in_quotes(name)),
            remedy};
  }

 private:
  const std::vector<std::string>& header_;
  const std::string& source_;
  std::map<std::string, std::vector<std::size_t>> exact_, folded_;  // made when needed
};

// R and pandas write row names and row numbers under an empty first name.
bool starts_with_row_names(const std::vector<std::string>& header) {
  return header.size() > 1 && header[0].empty();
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
  ColumnChoice choice{.named = true};
  for (const NamedColumn& feature : features) {
    choice.features.push_back(std::ranges::lower_bound(sorted, feature.position) - sorted.begin());
  }
  return choice;
}

}  // namespace

std::string flag_for(std::string key) {
  std::ranges::replace(key, '_', '-');
  return "--" + key;
}

std::string drop_word(const NamedColumn& column) {
  const bool by_name = column.name != name_by_position(column.position) &&
                       column.name.find(',') == std::string::npos;
  return by_name ? shell_word(column.name) : std::to_string(column.position + 1);
}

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

ColumnChoice choose_columns(const std::vector<std::string>& header, const ReadSettings& settings,
                            const StudyNeeds& study, const std::string& source) {
  ColumnFinder finder(header, source);
  ColumnChoice choice;
  if (settings.label) choice.label = finder.find(*settings.label, "--label");

  std::vector<std::string> aside(header.size());  // by which flag; the labels may be as well
  for (const auto& [key, columns] : study.side_columns) {
    const std::string flag = flag_for(key);
    for (const std::string& column : columns) {
      const std::size_t position = choice.side[key].emplace_back(finder.find(column, flag));
      if (std::exchange(aside[position], flag) != flag) continue;
      throw InputError(fmt::format("{}: {} names column {} twice.", source, flag,
                                   column_title(header, position)),
                       "List each column once.");
    }
  }

  std::vector<bool> dropped(header.size());
  for (const std::string& column : settings.drop) dropped[finder.find(column, "--drop")] = true;

  std::vector<bool> taken(header.size());
  for (const std::string& column : settings.columns) {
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
    taken[position] = choice.named = true;
    if (!dropped[position]) choice.features.push_back(position);
  }

  for (std::size_t position = 0; position < header.size(); ++position) {
    if (position == choice.label || !aside[position].empty()) continue;
    if (position == 0) choice.row_names = starts_with_row_names(header) && !taken[0];
    if (taken[position] && !dropped[position]) continue;
    if (dropped[position] || choice.named || (position == 0 && header[0].empty())) {
      const char* const reason = choice.named ? "not in --columns" : "row names";
      choice.left_out.push_back(left_out(header, position, dropped[position] ? "--drop" : reason));
    } else {
      choice.features.push_back(position);
    }
  }
  return choice;
}

ColumnChoice choose_all_aside(const std::vector<std::string>& header, const std::string& key) {
  ColumnChoice choice{.row_names = starts_with_row_names(header), .side_only = true};
  for (std::size_t i = choice.row_names ? 1 : 0; i < header.size(); ++i) {
    choice.side[key].push_back(i);
  }
  return choice;
}

ColumnChoice choose_as_trained(const std::vector<std::string>& header, const ColumnLayout& trained,
                               const std::string& source) {
  if (trained.features.empty()) return choose_columns(header, {}, {}, source);
  if (trained.unnamed_columns > 0 && trained.unnamed_columns != header.size() &&
      header.back() == name_by_position(header.size() - 1)) {
    return choose_features_alone(header, trained, source);
  }
  ColumnFinder finder(header, source);
  std::vector<bool> taken(header.size());
  std::vector<std::string> absent;
  const auto find_all = [&](const std::vector<NamedColumn>& columns) {
    std::vector<std::size_t> positions;
    for (const NamedColumn& column : columns) {
      const std::vector<std::size_t>& named = finder.named(column.name);
      if (named.size() > 1 && !std::ranges::binary_search(named, column.position)) {
        throw finder.twins(column.name, "Rename the one that the model was not trained on.");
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

  ColumnChoice choice{.features = find_all(trained.features), .named = true};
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
