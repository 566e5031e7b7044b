#include "host/input/formats/workbook.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <utility>

#include "host/input/formats/readers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using Tab = Workbook::Tab;

constexpr std::size_t kMostParts = 10'000;
constexpr std::size_t kLongestNameBytes = 1024;  // Excel allows a sheet 31 characters

struct Link {
  std::string type;  // its address's last word, which strict workbooks share
  std::string file;
};
using Links = std::map<std::string, Link, std::less<>>;  // by identifier

// An empty `file` stands for the archive as a whole.
Links links_of(ZipArchive& archive, const std::filesystem::path& file) {
  const std::string list = file.parent_path() / "_rels" / (file.filename().string() + ".rels");
  Links links;
  if (!archive.holds(list)) return links;
  XmlReader xml(archive, list);
  xml.opened = [&](const XmlTag& tag) {
    if (tag.name != "Relationship" || tag["TargetMode"] == "External") return;
    std::string target(tag["Target"]);
    if (links.size() == kMostParts || target.size() > kLongestNameBytes) {
      xml.refuse_as_damaged("the links are too many or too long");
    }
    std::ranges::replace(target, '\\', '/');
    const std::string_view type = tag["Type"];
    links[std::string(tag["Id"])] = {
        std::string(type.substr(type.rfind('/') + 1)),
        ("/" / file.parent_path() / target).lexically_normal().relative_path()};
  };
  xml.parse();
  return links;
}

// Some writers link to a part that they leave out, and some leave out the link.
std::string part(const ZipArchive& archive, const Links& links, std::string_view type,
                 const std::string& usual) {
  for (const auto& [id, link] : links) {
    if (link.type == type && archive.holds(link.file)) return link.file;
  }
  return archive.holds(usual) ? usual : "";
}

void read_tabs(Workbook& workbook, const std::string& file, const Links& links) {
  XmlReader xml(*workbook.archive, file);
  xml.opened = [&](const XmlTag& tag) {
    if (tag.name == "workbookPr" && tag.is_set("date1904")) workbook.counts_from_1904 = true;
    if (tag.name == "calcPr" && tag.is_set("fullCalcOnLoad")) workbook.awaits_calculation = true;
    if (tag.name != "sheet") return;
    if (workbook.tabs.size() == kMostParts || tag["name"].size() > kLongestNameBytes) {
      xml.refuse_as_damaged("the sheets are too many, or their names too long");
    }
    Tab& tab = workbook.tabs.emplace_back();
    tab.name = without_office_escapes(tag["name"]);
    tab.hidden = tag["state"] == "hidden" || tag["state"] == "veryHidden";
    if (tag["id"].empty() && tab.hidden) return;  // a module of macros from Excel 95
    const auto link = links.find(tag["id"]);
    if (link == links.end()) {
      xml.refuse_as_damaged(fmt::format("the sheet {} leads nowhere", in_quotes(tab.name)));
    }
    if (link->second.type == "worksheet") tab.file = link->second.file;
  };
  xml.parse();
}

void read_shared_texts(Workbook& workbook, const std::string& file) {
  std::string text;
  XmlReader xml(*workbook.archive, file);
  xml.opened = [&](const XmlTag& tag) {
    if (tag.name == "t") xml.collect(text);
  };
  xml.closed = [&](std::string_view name) {
    if (name != "si") return;
    workbook.texts += without_office_escapes(std::exchange(text, {}));
    workbook.text_bounds.push_back(workbook.texts.size());
    if (workbook.texts.size() + 4 * workbook.text_bounds.size() > kMostWorkbookTextBytes) {
      throw InputError(fmt::format("{} holds over {} of text.", workbook.archive->source(),
                                   size_text(kMostWorkbookTextBytes)),
                       "Save the sheet as CSV.");
    }
  };
  xml.parse();
}

// Or a formula.
bool holds_values(ZipArchive& archive, const Tab& tab) {
  if (tab.file.empty()) return false;
  std::string text;
  bool is_in_cells = false;
  XmlReader xml(archive, tab.file);
  xml.opened = [&](const XmlTag& tag) {
    if (tag.name == "sheetData") is_in_cells = true;
    if (is_in_cells && (tag.name == "v" || tag.name == "t" || tag.name == "f")) xml.collect(text);
  };
  xml.closed = [&](std::string_view name) {
    if (name == "sheetData") is_in_cells = false;
    if (!text.empty()) xml.pause();
  };
  return xml.parse();
}

Tab only_sheet(const Workbook& workbook, bool for_labels, std::vector<std::string>& notes) {
  ZipArchive& archive = *workbook.archive;
  std::vector<const Tab*> visible;
  std::vector<std::string> filled;
  for (const Tab& sheet : workbook.tabs) {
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

// The sheet that --sheet names, or else the only visible one that holds values.
Tab chosen_sheet(const Workbook& workbook, const FormOptions& options,
                 std::vector<std::string>& notes) {
  const std::string& source = workbook.archive->source();
  std::vector<std::string> names;
  std::ranges::transform(workbook.tabs, std::back_inserter(names), &Tab::name);
  const auto named = named_by_sheet_option(names, "sheet", source, options);
  if (!named) return only_sheet(workbook, options.text_alone, notes);
  const Tab& tab = workbook.tabs[*named];
  if (!holds_values(*workbook.archive, tab)) {
    if (options.text_alone) return only_sheet(workbook, true, notes);
    throw InputError(fmt::format("{}: the sheet {} {}.", source, in_quotes(tab.name),
                                 tab.file.empty() ? "is a chart or a macro" : "is empty"),
                     "Choose one that holds a table with --sheet NAME.");
  }
  const bool by_position = trimmed(options.sheet) == std::to_string(*named + 1);
  if (by_position && std::ranges::any_of(workbook.tabs.data(), &tab + 1, &Tab::hidden)) {
    notes.push_back(fmt::format("Sheet {} of {} is {}, since hidden sheets count too.", *named + 1,
                                source, in_quotes(tab.name)));
  }
  return tab;
}

// The code of an escape at the start of `text`.
std::optional<char32_t> escape_at(std::string_view text) {
  if (text.size() < 7 || !text.starts_with("_x") || text[6] != '_') return std::nullopt;
  std::uint32_t code = 0;
  if (std::from_chars(&text[2], &text[6], code, 16).ptr != &text[6]) return std::nullopt;
  return code;
}

}  // namespace

std::unique_ptr<Records> read_xlsx(std::shared_ptr<ZipArchive> archive,
                                   const FormOptions& options) {
  ZipArchive& parts = *archive;
  Workbook workbook{std::move(archive)};
  const std::string file = part(parts, links_of(parts, ""), "officeDocument", "xl/workbook.xml");
  if (file.empty()) return nullptr;
  const Links links = links_of(parts, file);
  read_tabs(workbook, file, links);
  if (workbook.tabs.empty()) return nullptr;

  std::vector<std::string> notes;
  const Tab tab = chosen_sheet(workbook, options, notes);
  const std::string texts = part(parts, links, "sharedStrings", "xl/sharedStrings.xml");
  const std::string styles = part(parts, links, "styles", "xl/styles.xml");
  if (!texts.empty()) read_shared_texts(workbook, texts);
  if (!styles.empty()) workbook.styles = read_styles(parts, styles);
  return read_worksheet(std::move(workbook), tab, options.transposed, std::move(notes));
}

std::string without_office_escapes(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    std::optional<char32_t> code = escape_at(text);
    if (!code) {
      const std::size_t length = std::min(text.find('_', 1), text.size());
      plain += text.substr(0, length);
      text.remove_prefix(length);
      continue;
    }
    text.remove_prefix(7);
    const std::optional<char32_t> low = escape_at(text);
    if (*code >> 10U == 0x36 && low && *low >> 10U == 0x37) {  // a pair of surrogates
      code = 0x10000 + ((*code & 0x3FFU) << 10U) + (*low & 0x3FFU);
      text.remove_prefix(7);
    }
    append_utf8(plain, *code);
  }
  return plain;
}

}  // namespace latentsweep::host
