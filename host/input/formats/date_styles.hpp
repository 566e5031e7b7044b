// A workbook stores a date as a number of days, and only the cell's style tells it from others.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/input/formats/workbook.hpp"

namespace latentsweep::host {

class DateStyles {
 public:
  DateStyles(ZipArchive& archive, const Workbook& workbook);

  // The date or time that `number` is in this style; nothing where it is shown as a number.
  std::optional<std::string> text_of(double number, Index style) const;

 private:
  enum class Shown : char { number, date, duration };
  class Reader;

  std::vector<Shown> styles_;
  bool counts_from_1904_;
};

}  // namespace latentsweep::host
