// What the host's tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <latentsweep/errors.hpp>
#include "host/report/csv_reader.hpp"

namespace latentsweep::testing {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = std::filesystem::temp_directory_path() / "latentsweep-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
    path_ = std::filesystem::canonical(name);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// The message of the InputError that `action` throws.
template <class Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(it was accepted)";
}

using Record = std::map<std::string, std::string>;  // by the header's names

inline std::vector<Record> csv_records(const std::string& text) {
  host::CsvReader csv(text, "table");
  csv.next();
  const std::vector<std::string> header(csv.fields().begin(), csv.fields().end());
  std::vector<Record> records;
  while (csv.next()) {
    EXPECT_EQ(csv.fields().size(), header.size());
    Record& record = records.emplace_back();
    for (std::size_t i = 0; i < header.size(); ++i) record[header[i]] = csv.fields().at(i);
  }
  return records;
}

}  // namespace latentsweep::testing
