// The parts of an `.xlsx` file that its sheets share (ECMA-376, parts 1 and 2).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/input/formats/zip_archive.hpp"

namespace latentsweep::host {

struct Workbook {
  struct Sheet {
    std::string name;
    std::string file;  // empty for a chart, or any other sheet without cells
    bool hidden = false;
  };
  std::vector<Sheet> sheets;  // in the order of their tabs
  std::string texts_file;     // these two are empty where it has none
  std::string styles_file;
  bool counts_from_1904 = false;
  bool awaits_calculation = false;  // its writer left the formulas to whatever opens it
};

// It has no sheets where the archive is something else.
Workbook read_workbook(ZipArchive& archive);

// The texts that cells give by their index.
class SharedTexts {
 public:
  SharedTexts(ZipArchive& archive, const Workbook& workbook);
  std::optional<std::string_view> at(Index index) const;

 private:
  class Reader;
  std::string joined_;
  std::vector<std::uint32_t> bounds_ = {0};
};

// Office writes a character that XML cannot hold as `_x000D_`.
std::string without_office_escapes(std::string_view text);

}  // namespace latentsweep::host
