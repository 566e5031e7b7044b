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

// As RFC 4180 has it, and apart from the program's own reader.
inline std::vector<Record> csv_records(const std::string& text) {
  std::vector<std::vector<std::string>> lines = {{""}};
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      quoted = !quoted;
      if (quoted && i > 0 && text[i - 1] == '"') lines.back().back() += '"';
    } else if (quoted || (text[i] != ',' && text[i] != '\n')) {
      lines.back().back() += text[i];
    } else if (text[i] == ',') {
      lines.back().emplace_back();
    } else if (i + 1 < text.size()) {
      lines.push_back({""});
    }
  }
  std::vector<Record> records(lines.size() - 1);
  for (std::size_t i = 1; i < lines.size(); ++i) {
    EXPECT_EQ(lines[i].size(), lines[0].size());
    for (std::size_t j = 0; j < lines[0].size(); ++j) records[i - 1][lines[0][j]] = lines[i].at(j);
  }
  return records;
}

}  // namespace latentsweep::testing
