// A column that is read as text: the labels, or one set aside.
#include "host/input/scan.hpp"
#include "host/text/spelling.hpp"

namespace latentsweep::host {

void TextColumn::add(Index record, const Field& cell) {
  const auto [entry, is_new] = known_.try_emplace(field_text(cell), std::ssize(known_));
  if (is_new) {
    cells_.names.push_back(entry->first);
    first_records_.push_back(record);
    stored_.push_back(cell.number);
  }
  cells_.classes.push_back(entry->second);
}

SideColumn TextColumn::as_side(std::string name, char mark, Sightings& missing) const {
  std::vector<double> distinct = stored_;
  for (std::size_t i = 0; i < distinct.size(); ++i) {
    const std::string& cell = cells_.names[i];
    if (std::isnan(distinct[i])) distinct[i] = numeral(cell, mark).value_or(NAN);
    if (!std::isfinite(distinct[i]) && (literal_ ? !cell.empty() : !means_missing(cell))) {
      return {std::move(name), as_labels(missing), {}};
    }
  }
  SideColumn column{std::move(name), classes(means_missing, missing), {}};
  for (const std::int32_t cell : cells_.classes) column.numbers.push_back(distinct[cell]);
  return column;
}

engine::Labels TextColumn::as_labels(Sightings& missing) const {
  return classes(label_is_missing, missing);
}

engine::Labels TextColumn::classes(bool (*is_missing)(std::string_view), Sightings& missing) const {
  engine::Labels labels;
  std::vector<std::int32_t> renumbered;
  for (const std::string& name : cells_.names) {
    renumbered.push_back((literal_ ? name.empty() : is_missing(name)) ? kMissingClass
                                                                      : std::ssize(labels.names));
    if (renumbered.back() != kMissingClass) labels.names.push_back(name);
  }
  labels.classes.reserve(cells_.classes.size());
  for (const std::int32_t cell : cells_.classes) {
    labels.classes.push_back(renumbered[cell]);
    if (renumbered[cell] == kMissingClass) missing.add(first_records_[cell], cells_.names[cell]);
  }
  return labels;
}

}  // namespace latentsweep::host
