// A study's table as it was read, kept so that shards and reports need none of the user's files.
#pragma once

#include <filesystem>
#include <string>

#include "host/input/data.hpp"

namespace latentsweep::host {

// Of all that a trial can depend on. The names of files and rows are not part of it.
std::string data_hash(const Data& table);

class PackedTable {
 public:
  explicit PackedTable(const Data& table);

  const std::string& name() const { return name_; }

  // Throws InputError where the store holds a damaged copy.
  void check_copy_in(const std::filesystem::path& folder) const;
  void write_unless_in(const std::filesystem::path& folder) const;

 private:
  std::vector<double> values_;
  std::shared_ptr<const engine::SparseMatrix> sparse_;
  std::string description_;
  std::string name_;
};

Data read_stored_table(const std::filesystem::path& folder, const std::string& name);

}  // namespace latentsweep::host
