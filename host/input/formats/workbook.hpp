// What the sheets of an `.xlsx` file share (ECMA-376, parts 1 and 2).
#pragma once

#include <cstdint>

#include "host/input/formats/archive.hpp"
#include "host/input/formats/records.hpp"

namespace latentsweep::host {

// A date is stored as a number of days, and only the cell's style tells it from others.
enum class Shown : char { number, date, duration };

struct Workbook {
  struct Tab {
    std::string name;
    std::string file;  // empty for a chart, or any other sheet without cells
    bool hidden = false;
  };
  std::shared_ptr<ZipArchive> archive;
  std::vector<Tab> tabs = {};
  std::string texts = {};  // that cells give by their index, in a row
  std::vector<std::uint32_t> text_bounds = {0};
  std::vector<Shown> styles = {};
  bool counts_from_1904 = false;
  bool awaits_calculation = false;  // its writer left the formulas to whatever opens it
};

std::vector<Shown> read_styles(ZipArchive& archive, const std::string& file);

// The date or time that `number` is in this style; nothing where it is shown as a number.
std::optional<std::string> styled_date(const Workbook& workbook, double number, Index style);

// Office writes a character that XML cannot hold as `_x000D_`.
std::string without_office_escapes(std::string_view text);

// Each run of empty rows above a value is one empty line. `notes` grow as hidden cells are met.
std::unique_ptr<Records> read_worksheet(Workbook workbook, const Workbook::Tab& tab,
                                        bool transposed, std::vector<std::string> notes);

}  // namespace latentsweep::host
