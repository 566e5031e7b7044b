#include "host/store/data.hpp"

#include <fmt/format.h>

#include <string_view>
#include <system_error>

#include "host/store/json.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOtherwise = "remove it and run the sweep's command again";

fs::path data_path(const fs::path& folder, const std::string& name, const char* extension) {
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

std::vector<double> read_numbers(const fs::path& path, const std::string& expected) {
  return blaming(path, kOtherwise, [&] {
    std::vector<double> numbers(fs::file_size(path) / sizeof(double));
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
  hash.add(bytes_of(table.values));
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

PackedTable::PackedTable(const Data& table) : numbers_(bytes_of(table.values)) {
  Json json = encoded(table);
  json["values_checksum"] = checksum(numbers_);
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
  check(data_path(folder, name_, ".bin"), numbers_);
  check(data_path(folder, name_, ".json"), description_);
}

void PackedTable::write_unless_in(const fs::path& folder) const {
  const auto write = [](const fs::path& path, std::string_view contents) {
    if (std::error_code error; !fs::exists(path, error)) write_file(path, contents);
  };
  write(data_path(folder, name_, ".bin"), numbers_);
  write(data_path(folder, name_, ".json"), description_);
}

Data read_stored_table(const fs::path& folder, const std::string& name) {
  const fs::path path = data_path(folder, name, ".json");
  return blaming(path, kOtherwise, [&] {
    const Json json = read_sealed(path);
    auto table = decoded<Data>(json);
    table.values = read_numbers(data_path(folder, name, ".bin"), json.at("values_checksum"));
    return table;
  });
}

}  // namespace latentsweep::host
