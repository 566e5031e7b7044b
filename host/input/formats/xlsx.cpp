#include "host/input/formats/xlsx.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/errors.hpp"
#include "host/input/formats/sheet_option.hpp"
#include "host/input/formats/worksheet.hpp"
#include "host/input/formats/xml_reader.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;
using Sheet = Workbook::Sheet;

// Pauses at a sheet's first value or formula.
class ValueFinder final : public XmlReader {
 public:
  using XmlReader::XmlReader;

 private:
  void opened(const XmlTag& tag) override {
    if (tag.name == "sheetData") is_in_cells_ = true;
    if (is_in_cells_ && (tag.name == "v" || tag.name == "t" || tag.name == "f")) collect(text_);
  }

  void closed(std::string_view name) override {
    if (name == "sheetData") is_in_cells_ = false;
    if (!text_.empty()) pause();
  }

  bool is_in_cells_ = false;
  std::string text_;
};

bool holds_values(ZipArchive& archive, const Sheet& sheet) {
  return !sheet.file.empty() && ValueFinder(archive, sheet.file).parse();
}

const Sheet& only_sheet(ZipArchive& archive, const Workbook& workbook, bool for_labels,
                        std::vector<std::string>& notes) {
  std::vector<const Sheet*> visible;
  std::vector<std::string> filled;
  for (const Sheet& sheet : workbook.sheets) {
    if (!holds_values(archive, sheet)) continue;
    filled.push_back(in_quotes(sheet.name) + (sheet.hidden ? " (hidden)" : ""));
    if (!sheet.hidden) visible.push_back(&sheet);
  }
  if (filled.empty()) {
    throw InputError(archive.source() + " has no sheet that holds values.",
                     "Give a table with a row a sample.");
  }
  if (visible.size() != 1) {
    throw InputError(
        fmt::format("{} has values in {}: {}.", archive.source(),
                    visible.empty() ? "hidden sheets alone" : "several sheets", listed(filled)),
        for_labels ? "Choose one with --sheet NAME, or save that sheet in a file of its own."
                   : "Choose one with --sheet NAME.");
  }
  if (filled.size() > 1) {
    notes.push_back(fmt::format("Of the sheets {} in {}, the visible one is read (--sheet).",
                                listed(filled), archive.source()));
  }
  return *visible.front();
}

}  // namespace

std::unique_ptr<Records> read_xlsx(const std::shared_ptr<ZipArchive>& archive,
                                   const Workbook& workbook, const FormOptions& options) {
  const std::vector<Sheet>& sheets = workbook.sheets;
  std::vector<std::string> names;
  std::ranges::transform(sheets, std::back_inserter(names), &Sheet::name);
  std::vector<std::string> notes;

  const auto named = named_by_sheet_option(names, "sheet", archive->source(), options);
  if (named && holds_values(*archive, sheets[*named])) {
    const Sheet& sheet = sheets[*named];
    const bool by_position = trimmed(options.sheet) == std::to_string(*named + 1);
    if (by_position && std::ranges::any_of(sheets.data(), &sheet + 1, &Sheet::hidden)) {
      notes.push_back(fmt::format("Sheet {} of {} is {}, since hidden sheets count too.",
                                  *named + 1, archive->source(), in_quotes(sheet.name)));
    }
    return read_worksheet(archive, workbook, sheet, options.transposed, std::move(notes));
  }
  if (named && !options.text_alone) {
    const Sheet& sheet = sheets[*named];
    throw InputError(fmt::format("{}: the sheet {} {}.", archive->source(), in_quotes(sheet.name),
                                 sheet.file.empty() ? "is a chart or a macro" : "is empty"),
                     "Choose one that holds a table with --sheet NAME.");
  }
  const Sheet& sheet = only_sheet(*archive, workbook, options.text_alone, notes);
  return read_worksheet(archive, workbook, sheet, options.transposed, std::move(notes));
}

}  // namespace latentsweep::host
