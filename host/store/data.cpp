#include "host/store/data.hpp"

#include <fmt/format.h>

#include <string_view>
#include <system_error>

#include "host/input/matrices/matrix_file.hpp"
#include "host/store/json.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOtherwise = "remove it and run the sweep's command again";

fs::path data_path(const fs::path& folder, const std::string& name, const std::string& extension) {
  return folder / "store" / "data" / (name + extension);
}

// Each piece follows its length, so that no two tables run together into the same bytes.
class TableHash {
 public:
  void add(std::string_view bytes) {
    sum_.add(fmt::format("{}:", bytes.size()));
    sum_.add(bytes);
  }
  void add(const std::vector<std::string>& texts) {
    add(fmt::to_string(texts.size()));
    for (const std::string& text : texts) add(text);
  }
  void add(const engine::Labels& labels) {
    add(labels.names);
    add(bytes_of(labels.classes));
  }
  std::string text() const { return sum_.text(); }

 private:
  Checksum sum_;
};

// The files of a table's numbers, by their endings.
std::map<std::string, std::string_view> stored_parts(const std::vector<double>& values,
                                                     const engine::SparseMatrix* sparse) {
  if (sparse == nullptr) return {{".bin", bytes_of(values)}};
  return {{".bin", bytes_of(sparse->values)},
          {".places.bin", bytes_of(sparse->places)},
          {".starts.bin", bytes_of(sparse->first)}};
}

// The key of such a file's checksum.
std::string checksum_key(const std::string& ending) {
  return (ending == ".bin" ? "values" : ending.substr(1, ending.size() - 5)) + "_checksum";
}

template <class Number>
std::vector<Number> read_numbers(const fs::path& path, const std::string& expected) {
  return blaming(path, kOtherwise, [&] {
    std::vector<Number> numbers(fs::file_size(path) / sizeof(Number));
    if (!FileAtRandom(path).read(0, std::as_writable_bytes(std::span(numbers))) ||
        checksum(bytes_of(numbers)) != expected) {
      throw Malformed("it does not match its checksum");
    }
    return numbers;
  });
}

}  // namespace

void fields(auto field, engine::Labels& labels) {
  field("names", labels.names);
  field("classes", labels.classes);
}

void fields(auto field, SideColumn& column) {
  field("name", column.name);
  field("categories", column.categories);
  field("numbers", column.numbers);
}

void fields(auto field, Data& table) {
  field("source", table.source);
  field("rows", table.rows);
  field("columns", table.columns);
  field("labels", table.labels);
  field("row_names", table.row_names);
  field("files", table.files);
  field("side", table.side);
}

std::string data_hash(const Data& table) {
  TableHash hash;
  hash.add(table.columns);
  for (const auto& [ending, bytes] : stored_parts(table.values, table.sparse.get()))
    hash.add(bytes);
  hash.add(table.labels);
  hash.add(bytes_of(table.files.classes));
  for (const auto& [key, columns] : table.side) {
    hash.add(fmt::format("{} {}", key, columns.size()));
    for (const SideColumn& column : columns) {
      hash.add(column.categories);
      hash.add(bytes_of(column.numbers));
    }
  }
  return hash.text();
}

PackedTable::PackedTable(const Data& table) : values_(table.values), sparse_(table.sparse) {
  Json json = encoded(table);
  for (const auto& [ending, bytes] : stored_parts(values_, sparse_.get()))
    json[checksum_key(ending)] = checksum(bytes);
  description_ = sealed(std::move(json), -1);
  name_ = checksum(description_);
}

void PackedTable::check_copy_in(const fs::path& folder) const {
  const auto check = [](const fs::path& path, std::string_view expected) {
    if (std::error_code error; !fs::exists(path, error)) return;
    bool same = true;
    read_file(path, [&](std::string_view piece) {
      same = same && expected.starts_with(piece);
      if (same) expected.remove_prefix(piece.size());
    });
    if (!same || !expected.empty()) throw damaged(path, "it does not match the data", kOtherwise);
  };
  for (const auto& [ending, bytes] : stored_parts(values_, sparse_.get()))
    check(data_path(folder, name_, ending), bytes);
  check(data_path(folder, name_, ".json"), description_);
}

void PackedTable::write_unless_in(const fs::path& folder) const {
  const auto write = [](const fs::path& path, std::string_view contents) {
    if (std::error_code error; !fs::exists(path, error)) write_file(path, contents);
  };
  for (const auto& [ending, bytes] : stored_parts(values_, sparse_.get()))
    write(data_path(folder, name_, ending), bytes);
  write(data_path(folder, name_, ".json"), description_);
}

Data read_stored_table(const fs::path& folder, const std::string& name) {
  const fs::path path = data_path(folder, name, ".json");
  return blaming(path, kOtherwise, [&] {
    const Json json = read_sealed(path);
    auto table = decoded<Data>(json);
    const auto read = [&]<class Number>(const std::string& ending, std::vector<Number>& numbers) {
      numbers =
          read_numbers<Number>(data_path(folder, name, ending), json.at(checksum_key(ending)));
    };
    read(".bin", table.values);
    if (!json.contains(checksum_key(".places.bin"))) return table;
    engine::SparseMatrix sparse{.columns = std::ssize(table.columns),
                                .values = std::exchange(table.values, {})};
    read(".places.bin", sparse.places);
    read(".starts.bin", sparse.first);
    check_layout(sparse, table.rows, path);
    table.sparse = std::make_shared<const engine::SparseMatrix>(std::move(sparse));
    return table;
  });
}

}  // namespace latentsweep::host
