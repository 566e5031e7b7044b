// .h5ad, as anndata's "On-disk format" describes it, and as its versions before 0.8 wrote it.
#include <fmt/format.h>

#include "host/input/formats/bytes.hpp"
#include "host/input/matrices/hdf5.hpp"
#include "host/input/matrices/matrix_file.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

std::string first_text(const Hdf5Node& node, const char* attribute) {
  const std::vector<std::string> texts = node.text_attribute(attribute);
  return texts.empty() ? "" : texts[0];
}

std::vector<std::string> as_texts(Column cells) {
  for (const double number : cells.numbers)
    cells.texts.push_back(std::isnan(number) ? "" : fmt::to_string(number));
  return std::move(cells.texts);
}

Column frame_cells(const Hdf5Node& node, Index length);

// A code of −1 is a missing cell.
Column decoded_categories(const std::vector<double>& codes, const Hdf5Node& categories) {
  const Index count = (categories.is_group() ? categories["values"] : categories).shape()[0];
  if (count > kMostRows) categories.refuse("is too long");
  const std::vector<std::string> names = as_texts(frame_cells(categories, count));
  Column cells;
  for (const double code : codes) {
    if (!(code >= -1 && code < count)) categories.refuse(fmt::format("has no entry {}", code));
    cells.texts.push_back(code < 0 ? "" : names[static_cast<std::size_t>(code)]);
  }
  return cells;
}

// An array, or one with a mask of missing cells.
Column frame_cells(const Hdf5Node& node, Index length) {
  if (!node.is_group()) return node.column(length);
  Column cells{"", {}, as_texts(node["values"].column(length))};
  const std::vector<double> missing = node["mask"].numbers<double>(length);
  for (Index i = 0; i < length; ++i) {
    if (missing[i] != 0) cells.texts[i].clear();
  }
  return cells;
}

// obs or var: since 0.7 a group with a member for each column, and before that a list of records,
// whose categories lie in uns.
struct Frame {
  Hdf5Node root;
  Hdf5Node node;
  Index length;

  std::string index() const {
    if (node.is_group()) return first_text(node, "_index");
    const std::vector<std::string> fields = node.fields();
    if (fields.empty()) node.refuse("is no table");
    return fields[0];
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all =
        node.is_group() ? node.text_attribute("column-order") : node.fields();
    if (!node.is_group()) std::erase(all, index());
    return all;
  }

  Column operator[](const std::string& name) const {
    if (!node.is_group()) {
      Column cells = node.column(length, name);
      const std::string categories = name + "_categories";
      if (cells.numbers.empty() || !root.has("uns") || !root["uns"].has(categories)) return cells;
      return decoded_categories(cells.numbers, root["uns"][categories]);
    }
    const Hdf5Node member = node[name];
    if (member.has("codes"))
      return decoded_categories(member["codes"].numbers<double>(length), member["categories"]);
    if (const std::optional<Hdf5Node> categories = member.referred_to_by("categories"))
      return decoded_categories(member.numbers<double>(length), *categories);
    return frame_cells(member, length);
  }
};

struct Layer {
  std::string name;  // for --layer
  Hdf5Node matrix;
  Hdf5Node genes;
};

std::vector<Layer> layers_of(const Hdf5Node& root) {
  std::vector<Layer> layers;
  if (root.has("X")) layers.push_back({"X", root["X"], root["var"]});
  for (const std::string& name :
       root.has("layers") ? root["layers"].members() : std::vector<std::string>())
    layers.push_back({name, root["layers"][name], root["var"]});
  if (root.has("raw") && root["raw"].has("X"))
    layers.push_back({"raw", root["raw"]["X"], root["raw"]["var"]});
  if (root.has("raw.X")) layers.push_back({"raw", root["raw.X"], root["raw.var"]});
  return layers;
}

void describe_matrix(const Hdf5Node& node, MatrixFile& file) {
  std::vector<Index> shape = node.is_group() ? node.whole_attribute("shape") : node.shape();
  if (shape.empty()) shape = node.whole_attribute("h5sparse_shape");
  if (shape.size() != 2 || std::ranges::min(shape) < 0) node.refuse("is no matrix");
  const Index rows = file.rows = shape[0];
  const Index columns = file.columns = shape[1];
  if (!node.is_group()) {
    file.form += "dense";
    file.stored = std::min(rows, kMostRows) * std::min(columns, kMostColumns);
    file.read = [node] { return node.dense_rows(); };
    return;
  }
  const std::string encoding =
      first_text(node, "encoding-type") + first_text(node, "h5sparse_format");
  const bool by_rows = encoding.starts_with("csr");
  if (!by_rows && !encoding.starts_with("csc"))
    node.refuse("has the unknown encoding " + in_quotes(encoding));
  file.form += by_rows ? "CSR" : "CSC";
  file.stored = node.stored_cells();
  file.read = [=] {
    // NOLINTNEXTLINE(readability-suspicious-call-argument): the columns are compressed
    return by_rows ? node.compressed_rows(rows, columns)
                   : transposed(node.compressed_rows(columns, rows));
  };
}

}  // namespace

MatrixFile open_anndata(const Hdf5Node& root, const MatrixRequest& request) {
  const std::vector<Layer> layers = layers_of(root);
  std::vector<std::string> names(layers.size());
  std::ranges::transform(layers, names.begin(), &Layer::name);
  const std::string wanted = request.layer.empty() ? "X" : request.layer;
  const auto layer = std::ranges::find(layers, wanted, &Layer::name);
  if (layer == layers.end()) {
    throw InputError(fmt::format("{} has no matrix {}.", request.path, in_quotes(wanted)),
                     names.empty() ? "Save the counts in it as X."
                                   : fmt::format("Give --layer one of {}.", listed(names)));
  }
  MatrixFile file{fmt::format("AnnData, {}, ", in_quotes(wanted))};
  file.has_layers = true;
  describe_matrix(layer->matrix, file);
  request.check(file.rows, file.columns, file.stored);
  const Frame cells{root, root["obs"], file.rows};
  const Frame genes{root, layer->genes, file.columns};
  file.row_names = as_texts(cells[cells.index()]);
  file.column_names = as_texts(genes[genes.index()]);
  file.annotation_names = cells.names();
  file.annotation = [cells, titles = file.annotation_names](std::size_t place) {
    return cells[titles[place]];
  };
  if (request.layer.empty() && names.size() > 1) {
    std::erase(names, wanted);
    file.notes.push_back(fmt::format("The matrix is X; --layer takes {} instead.", listed(names)));
  }
  return file;
}

}  // namespace latentsweep::host
