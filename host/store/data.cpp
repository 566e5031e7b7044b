#include "host/store/data.hpp"

#include <fmt/format.h>

#include <string_view>
#include <system_error>

#include "host/store/bytes_of.hpp"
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

Json labels_json(const engine::Labels& labels) {
  return {{"names", texts_json(labels.names)}, {"classes", labels.classes}};
}

engine::Labels json_labels(const Json& json) {
  return {json_texts(json.at("names")), json.at("classes").get<std::vector<std::int32_t>>()};
}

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
  Json json = {{"source", text_json(table.source)},    {"rows", table.rows},
               {"columns", texts_json(table.columns)}, {"values_checksum", checksum(numbers_)},
               {"labels", labels_json(table.labels)},  {"row_names", texts_json(table.row_names)},
               {"files", labels_json(table.files)},    {"side", Json::object()}};
  for (const auto& [key, columns] : table.side) {
    Json& side = json["side"][key] = Json::array();
    for (const SideColumn& column : columns) {
      side.push_back({{"name", text_json(column.name)},
                      {"categories", labels_json(column.categories)},
                      {"numbers", column.numbers}});
    }
  }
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
    Data table{json_text(json.at("source")),
               json.at("rows").get<Index>(),
               json_texts(json.at("columns")),
               read_numbers(data_path(folder, name, ".bin"), json_text(json.at("values_checksum"))),
               json_labels(json.at("labels")),
               json_texts(json.at("row_names")),
               json_labels(json.at("files"))};
    for (const auto& side : json.at("side").items()) {
      std::vector<SideColumn>& columns = table.side[side.key()];
      for (const Json& column : side.value()) {
        columns.push_back({json_text(column.at("name")), json_labels(column.at("categories")),
                           column.at("numbers").get<std::vector<double>>()});
      }
    }
    return table;
  });
}

}  // namespace latentsweep::host
