// Cell Ranger's HDF5 files, and the names of its features. Its matrices have a column for each
// cell.
#include <fmt/format.h>

#include "host/input/matrices/hdf5.hpp"
#include "host/input/matrices/matrix_file.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {

void name_tenx_features(std::vector<std::string> symbols, const std::vector<std::string>& types,
                        MatrixFile& file) {
  constexpr const char* kGene = "Gene Expression";
  file.column_names = std::move(symbols);
  // Antibodies' counts would swamp the genes' in a cell's total.
  if (std::ranges::count(types, kGene) == 0) return;
  for (std::size_t j = 0; j < types.size(); ++j) {
    if (types[j] != kGene) file.no_genes[j] = types[j];
  }
}

// Version 3 has one group, "matrix". Version 2 has one for each genome.
std::optional<MatrixFile> open_tenx_hdf5(const Hdf5Node& root, const MatrixRequest& request) {
  std::vector<std::string> groups = root.members();
  std::erase_if(groups, [&](const std::string& name) {
    return !root[name].has("barcodes") || !root[name].has("indptr");
  });
  if (groups.empty()) return std::nullopt;
  if (request.layer.empty() ? groups.size() > 1 : std::ranges::count(groups, request.layer) == 0) {
    throw InputError(fmt::format("{} holds the matrices {}.", request.path, listed(groups)),
                     "Give --layer one of them.");
  }
  const Hdf5Node group = root[request.layer.empty() ? groups[0] : request.layer];
  const std::vector<Index> shape = group["shape"].numbers<Index>(2);
  if (std::ranges::min(shape) < 0) group.refuse("has a negative shape");
  const bool typed = group.has("features");
  MatrixFile file{fmt::format("HDF5 of Cell Ranger {}", typed ? "3 or later" : "2"), shape[1],
                  shape[0], group.stored_cells()};
  file.has_layers = true;
  request.check(file.rows, file.columns, file.stored);
  file.read = [=] { return group.compressed_rows(shape[1], shape[0]); };
  const auto texts = [](const Hdf5Node& node, Index length) {
    std::vector<std::string> cells = node.column(length).texts;
    if (std::ssize(cells) != length) node.refuse("holds no text");
    return cells;
  };
  file.row_names = texts(group["barcodes"], file.rows);
  name_tenx_features(
      texts(typed ? group["features"]["name"] : group["gene_names"], file.columns),
      typed ? texts(group["features"]["feature_type"], file.columns) : std::vector<std::string>(),
      file);
  return file;
}

}  // namespace latentsweep::host
