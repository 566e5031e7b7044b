// A group or a dataset of an HDF5 file. Every call throws InputError, which names both.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <latentsweep/table.hpp>

#include "engine/numerics/sparse.hpp"

namespace latentsweep::host {

class Hdf5Id;

// Safe to use from several threads, whichever way the library was built. It follows nothing that
// leads to another file.
class Hdf5Node {
 public:
  static Hdf5Node root_of(const std::string& path);

  bool is_group() const;
  bool has(const std::string& name) const;  // false for a dataset
  Hdf5Node operator[](const std::string& name) const;
  std::vector<std::string> members() const;

  // These give nothing where the attribute is absent, or of another type.
  std::vector<std::string> text_attribute(const char* name) const;
  std::vector<Index> whole_attribute(const char* name) const;
  std::optional<Hdf5Node> referred_to_by(const char* attribute) const;

  std::vector<Index> shape() const;
  std::vector<std::string> fields() const;  // of a dataset of records

  // A dataset of one dimension, which must have this length, as Index, int32_t or double.
  template <class Number>
  std::vector<Number> numbers(Index length) const;
  // The same as numbers or texts, whichever it holds. Booleans are texts.
  Column column(Index length, const std::string& field = "") const;

  engine::SparseMatrix dense_rows() const;  // of a dataset of two dimensions

  // Of a group with `data`, `indices` and `indptr`, as SciPy and Cell Ranger store a matrix.
  Index stored_cells() const;
  engine::SparseMatrix compressed_rows(Index rows, Index columns) const;

  [[noreturn]] void refuse(const std::string& fault) const;

 private:
  Hdf5Node(std::shared_ptr<const Hdf5Id> handle, std::string source, std::string path);

  void check_readable(Index length) const;
  // Rows from `first`, as the library's type `type`.
  void read_rows(Index first, Index count, std::int64_t type, void* into) const;

  std::shared_ptr<const Hdf5Id> handle_;
  std::string source_;
  std::string path_;
};

}  // namespace latentsweep::host
