// A spec's text as TOML, and the slips that editors, Windows and decimal commas bring into it.
#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <string>
#include <vector>

namespace latentsweep::host {

// Every call throws InputError, naming the line.
class SpecDocument {
 public:
  explicit SpecDocument(const std::filesystem::path& path);

  const toml::table& top() const { return top_; }
  const std::string& source() const { return source_; }

  const std::vector<std::string>& lines() const { return lines_; }

  // "sweep.toml, line 3"
  std::string place(const toml::node& node) const;

  // Refuses paths that TOML did not read as they were meant, as it does "data\new.csv".
  void check_backslashes(const toml::node& paths, const std::string& place) const;

 private:
  std::string line(std::size_t number) const;

  std::string source_;
  std::vector<std::string> lines_;
  toml::table top_;
};

// The list's items with its commas, each with a space after it or none, as they were typed.
std::string as_typed(const toml::array& list, const std::vector<std::string>& items);

// Refuses a path of Windows's, where `resolved` does not exist.
void check_path(const std::string& typed, const std::filesystem::path& resolved,
                const std::string& place);

}  // namespace latentsweep::host
