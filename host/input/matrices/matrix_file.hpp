// The formats that hold one matrix with names and annotations beside it: AnnData, 10x Genomics and
// MatrixMarket. All throw InputError.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <latentsweep/table.hpp>

#include "engine/numerics/sparse.hpp"

namespace latentsweep::host {

struct MatrixFile {
  std::string form;  // as `Form::description`
  Index rows = 0;
  Index columns = 0;
  Index stored = 0;  // cells, at most
  // Slow, so it is called last. Its rows may be in any order within, and hold zeros and repeats.
  std::function<engine::SparseMatrix()> read = {};
  std::vector<std::string> row_names = {};  // either may be empty
  std::vector<std::string> column_names = {};
  bool oriented = true;  // the format says which way the samples lie
  bool has_layers = false;
  std::vector<std::string> annotation_names = {};  // of the rows, as in AnnData's obs
  std::function<Column(std::size_t place)> annotation = {};
  std::map<std::size_t, std::string> no_genes = {};  // such columns, with what they are
  std::vector<std::string> notes = {};
};

// Told of a matrix's shape and cells, before memory is taken for it or its names.
using MatrixCheck = std::function<void(Index rows, Index columns, Index stored)>;

struct MatrixRequest {
  std::string path;
  std::string layer;  // --layer, or empty
  MatrixCheck check;
};

// Absent where the path is of none of these formats.
std::optional<MatrixFile> open_matrix_file(const MatrixRequest& request);

class Hdf5Node;
MatrixFile open_anndata(const Hdf5Node& root, const MatrixRequest& request);
// Absent where the file has neither of Cell Ranger's layouts.
std::optional<MatrixFile> open_tenx_hdf5(const Hdf5Node& root, const MatrixRequest& request);
// `request.path` is the matrix's, which has its barcodes and features beside it, or else is bare.
MatrixFile open_matrix_market(const MatrixRequest& request);
MatrixFile open_tenx_folder(const MatrixRequest& request);

// What they share.

// Checks the layout of compressed rows, before anything else reads them.
void check_layout(const engine::SparseMatrix& x, Index rows, const std::string& source);
engine::SparseMatrix transposed(const engine::SparseMatrix& x);
// Sorts each row, adds up its repeats, and drops its zeros.
void tidy_rows(engine::SparseMatrix& x);
// `rows` ascend. `columns` are in their new order, and all where it is empty.
engine::SparseMatrix select_cells(const engine::SparseMatrix& x, std::span<const Index> rows,
                                  std::span<const std::size_t> columns);

// Takes a 10x matrix's symbols for names. `types` may be empty.
void name_tenx_features(std::vector<std::string> symbols, const std::vector<std::string>& types,
                        MatrixFile& file);

}  // namespace latentsweep::host
