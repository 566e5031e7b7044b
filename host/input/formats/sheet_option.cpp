#include "host/input/formats/sheet_option.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/errors.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {

std::optional<std::size_t> named_by_sheet_option(const std::vector<std::string>& names,
                                                 const std::string& noun, const std::string& source,
                                                 const FormOptions& options) {
  if (options.sheet.empty()) return std::nullopt;
  if (const auto exact = std::ranges::find(names, options.sheet); exact != names.end()) {
    return exact - names.begin();
  }
  const std::string wanted = lower_case(trimmed(options.sheet));
  const auto is_wanted = [&](const std::string& name) {
    return lower_case(trimmed(name)) == wanted;
  };
  if (std::ranges::count_if(names, is_wanted) == 1) {
    return std::ranges::find_if(names, is_wanted) - names.begin();
  }
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (wanted == std::to_string(i + 1)) return i;
    shown.push_back(in_quotes(names[i]));
  }
  if (options.text_alone) return std::nullopt;
  throw engine::InputError(
      fmt::format("{} has no {} {}. It has {}.", source, noun, in_quotes(options.sheet),
                  listed(shown)),
      suggestion(options.sheet, names, "Give --sheet one of these names, or a position from 1."));
}

}  // namespace latentsweep::host
