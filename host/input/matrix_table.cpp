// From a matrix with names and annotations to a study's table, which stays sparse where it can.
#include <fmt/format.h>

#include <numeric>
#include <set>

#include "host/input/matrices/matrix_file.hpp"
#include "host/input/scan.hpp"
#include "host/input/table_reader.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::SparseMatrix;

MatrixFile matrix_in_memory(const latentsweep::Table& table, const std::string& source) {
  const SparseFeatures& given = *table.sparse;
  const auto rows = static_cast<Index>(table.rows());
  const auto fits = [rows](std::size_t size) { return static_cast<Index>(size) == rows; };
  if (!std::ranges::all_of(
          table.columns,
          [&](const Column& one) { return fits(one.numbers.size() + one.texts.size()); }) ||
      !(table.row_names.empty() || fits(table.row_names.size()))) {
    throw InputError(
        fmt::format("{} has {} of sparse features, and another number of names or annotations.",
                    source, counted(rows, "row")),
        "Give each row one of each.");
  }
  MatrixFile file{
      "a sparse table in memory",
      rows,
      std::ssize(given.names),
      std::ssize(given.values),
      [&given, rows, source] {
        SparseMatrix x{std::ssize(given.names), given.row_starts, given.places, given.values};
        check_layout(x, rows, source);
        return x;
      },
      table.row_names};
  if (!std::ranges::all_of(given.names, &std::string::empty)) file.column_names = given.names;
  file.oriented = !file.column_names.empty();
  file.has_layers = given.is_layer;
  for (const Column& column : table.columns) file.annotation_names.push_back(column.name);
  file.annotation = [&table](std::size_t place) { return table.columns[place]; };
  return file;
}

void turn(MatrixFile& file) {
  std::swap(file.rows, file.columns);
  std::swap(file.row_names, file.column_names);
  file.annotation_names.clear();
  file.read = [read = file.read] { return transposed(read()); };
}

// So that a gene is found by its name alone. Repeats are numbered as scanpy does.
void make_names_unique(MatrixFile& file) {
  std::set<std::string> taken(file.column_names.begin(), file.column_names.end());
  std::map<std::string, Index> copies;
  for (std::string& name : file.column_names) {
    const auto [entry, is_first] = copies.try_emplace(name);
    while (!is_first && !name.empty() && !taken.insert(name).second)
      name = fmt::format("{}-{}", entry->first, ++entry->second);
  }
  for (std::string& name : file.annotation_names) {
    if (taken.contains(name)) name.insert(0, "obs.");
  }
}

class MatrixReader {
 public:
  MatrixReader(MatrixFile file, std::string source, const ColumnChooser& choose,
               const ReadRules& rules)
      : file_(std::move(file)),
        source_(std::move(source)),
        rules_(rules),
        header_(file_.annotation_names) {
    if (file_.column_names.empty() && std::ssize(rules.stand_ins) == file_.columns)
      file_.column_names = rules.stand_ins;
    for (Index j = 0; j < file_.columns; ++j) {
      const bool named = !file_.column_names.empty() && !file_.column_names[j].empty();
      header_.push_back(named ? file_.column_names[j] : name_by_position(header_.size()));
    }
    choice_ = choose(header_);
    choice_.row_names = false;
    if (choice_.named) return;
    std::erase_if(choice_.features, [this](std::size_t position) {
      if (is_annotation(position)) return true;
      const auto other = file_.no_genes.find(position - file_.annotation_names.size());
      if (other == file_.no_genes.end()) return false;
      choice_.left_out.push_back(
          left_out(header_, position, other->second + ", which --columns would keep"));
      return true;
    });
  }

  Input read() {
    SparseMatrix x = file_.read();
    tidy_rows(x);
    Input input = stays_sparse(x) ? sparse_input(std::move(x)) : dense_input(x);
    input.form = file_.form;
    input.oriented = file_.oriented;
    input.has_layers = file_.has_layers;
    append(input.notes, file_.notes);
    if (!choice_.label && !choice_.new_rows && !file_.annotation_names.empty())
      input.notes.push_back(fmt::format("--label could name {}.", listed(file_.annotation_names)));
    if (file_.column_names.empty()) input.layout.unnamed_columns = header_.size();
    return input;
  }

 private:
  bool is_annotation(std::size_t position) const {
    return position < file_.annotation_names.size();
  }

  // The columns that are no features: the labels, and those set aside.
  std::vector<std::size_t> set_aside() const {
    std::vector<std::size_t> positions;
    if (choice_.label) positions.push_back(*choice_.label);
    for (const auto& [key, more] : choice_.side) append(positions, more);
    return positions;
  }

  // Anything unusual takes the rules and the messages of dense tables.
  bool stays_sparse(const SparseMatrix& x) const {
    const auto annotation = [this](std::size_t position) { return is_annotation(position); };
    return rules_.keeps_sparse &&
           std::ranges::none_of(
               rules_.missing_values,
               [](const std::string& text) { return to_number(text).has_value(); }) &&
           !choice_.features.empty() && std::ranges::none_of(choice_.features, annotation) &&
           std::ranges::all_of(set_aside(), annotation) &&
           std::ranges::all_of(x.values, [](double value) { return std::isfinite(value); });
  }

  Input dense_input(const SparseMatrix& x) const {
    if (rules_.given.check_size) rules_.given.check_size(source_, file_.rows, file_.columns, {});
    latentsweep::Table table{std::vector<Column>(header_.size()), file_.row_names};
    std::vector<std::size_t> used = set_aside();
    append(used, choice_.features);
    for (const std::size_t position : used) {
      if (is_annotation(position)) table.columns[position] = file_.annotation(position);
    }
    for (std::size_t position = 0; position < header_.size(); ++position) {
      Column& column = table.columns[position];
      if (column.texts.empty()) column.numbers.resize(file_.rows);
      column.name = file_.column_names.empty() ? "" : header_[position];
    }
    for (Index i = 0; i < file_.rows; ++i) {
      for (Index k = x.first[i]; k < x.first[i + 1]; ++k)
        table.columns[file_.annotation_names.size() + x.places[k]].numbers[i] = x.values[k];
    }
    ReadRules upright = rules_;
    upright.form.transposed = false;
    return read_memory_table(
        table, source_, [this](const auto& /*header*/) { return choice_; }, upright);
  }

  TextColumn cells_of(std::size_t position) const {
    Column column = file_.annotation(position);
    for (std::string& text : column.texts) {
      if (std::ranges::count(rules_.missing_values, text) > 0) text.clear();
    }
    TextColumn cells(true);
    for (Index row = 0; row < file_.rows; ++row)
      cells.add(row + 1, column.texts.empty() ? Field{.number = column.numbers[row]}
                                              : Field{column.texts[row]});
    return cells;
  }

  void count_missing(const Sightings& missing, std::size_t position, Input& input) const {
    input.missing_cells += missing.count;
    if (missing.count == 0 || rules_.allow_missing) return;
    throw InputError(fmt::format("{}, column {} has {}; the first is at row {}.", source_,
                                 column_title(header_, position),
                                 counted(missing.count, "missing cell"), missing.first_record),
                     "Use --missing drop to leave out their rows.");
  }

  Input sparse_input(SparseMatrix x) const {
    Input input;
    input.table = {source_, file_.rows, {}, {}, {}, file_.row_names};
    input.left_out = choice_.left_out;
    input.line_word = "row";
    input.kept.assign(file_.rows, true);
    if (rules_.keeps_keys && !file_.row_names.empty()) input.keys.push_back({file_.row_names});
    if (const std::optional<std::size_t> position = choice_.label) {
      Sightings missing;
      input.table.labels = cells_of(*position).as_labels(missing);
      count_missing(missing, *position, input);
      input.label = header_[*position];
      input.label_place = "column " + column_title(header_, *position);
    }
    for (const auto& [key, positions] : choice_.side) {
      for (const std::size_t position : positions) {
        Sightings missing;
        input.table.side[key].push_back(
            cells_of(position).as_side(header_[position], '.', missing));
        input.layout.side[key].push_back({header_[position], position});
        count_missing(missing, position, input);
      }
    }
    std::vector<std::size_t> places;
    for (const std::size_t position : choice_.features) {
      input.table.columns.push_back(header_[position]);
      input.layout.features.push_back({header_[position], position});
      places.push_back(position - file_.annotation_names.size());
    }
    if (std::ssize(places) < x.columns || !std::ranges::is_sorted(places)) {
      std::vector<Index> rows(file_.rows);
      std::iota(rows.begin(), rows.end(), 0);
      x = select_cells(x, rows, places);
    }
    input.table.sparse = std::make_shared<const SparseMatrix>(std::move(x));
    return input;
  }

  MatrixFile file_;
  std::string source_;
  const ReadRules& rules_;
  std::vector<std::string> header_;  // the annotations' names, and then the matrix's
  ColumnChoice choice_;
};

}  // namespace

Input read_table(const std::string& path, const ColumnChooser& choose, const ReadRules& rules) {
  const std::string source = source_name(path);
  const auto check = [&](Index rows, Index columns, Index stored) {
    if (rows == 0 || columns == 0) {
      throw InputError(fmt::format("{} has {} and {}.", source, counted(rows, "row"),
                                   counted(columns, "column")),
                       "Give a table with a row for each sample.");
    }
    check_shape(source + " has", rows, columns);
    if (rules.given.check_size) rules.given.check_size(source, rows, columns, stored);
  };
  const auto found = rules.given.tables.find(path);
  const latentsweep::Table* const table =
      found == rules.given.tables.end() ? nullptr : found->second;
  std::optional<MatrixFile> file;
  if (table == nullptr) file = open_matrix_file({path, rules.layer, check});
  if (table != nullptr && table->sparse) file = matrix_in_memory(*table, source);
  if (!file) {
    return table != nullptr ? read_memory_table(*table, path, choose, rules)
                            : read_records(*open_records(path, rules.form), source, choose, rules);
  }
  if (rules.form.transposed && !file->oriented) turn(*file);
  check(file->rows, file->columns, file->stored);
  make_names_unique(*file);
  return MatrixReader(std::move(*file), source, choose, rules).read();
}

}  // namespace latentsweep::host
