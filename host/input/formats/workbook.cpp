#include "host/input/formats/workbook.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>

#include "engine/core/errors.hpp"
#include "host/input/formats/limits.hpp"
#include "host/input/formats/xml_reader.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr std::size_t kMostParts = 10'000;
constexpr std::size_t kLongestNameBytes = 1024;  // Excel allows a sheet 31 characters

struct Link {
  std::string type;  // its address's last word, which strict workbooks share
  std::string file;
};
using Links = std::map<std::string, Link, std::less<>>;  // by identifier

class LinkReader final : public XmlReader {
 public:
  LinkReader(ZipArchive& archive, const std::string& file, std::filesystem::path folder,
             Links& links)
      : XmlReader(archive, file), folder_(std::move(folder)), links_(links) {}

 private:
  void opened(const XmlTag& tag) override {
    if (tag.name != "Relationship" || tag["TargetMode"] == "External") return;
    std::string target(tag["Target"]);
    if (links_.size() == kMostParts || target.size() > kLongestNameBytes) {
      refuse_as_damaged("the links are too many or too long");
    }
    std::ranges::replace(target, '\\', '/');
    const std::string_view type = tag["Type"];
    links_[std::string(tag["Id"])] = {std::string(type.substr(type.rfind('/') + 1)),
                                      (folder_ / target).lexically_normal().relative_path()};
  }

  std::filesystem::path folder_;
  Links& links_;
};

// An empty `file` stands for the archive as a whole.
Links links_of(ZipArchive& archive, const std::filesystem::path& file) {
  const std::string list = file.parent_path() / "_rels" / (file.filename().string() + ".rels");
  Links links;
  if (archive.holds(list)) LinkReader(archive, list, "/" / file.parent_path(), links).parse();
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

class WorkbookReader final : public XmlReader {
 public:
  WorkbookReader(ZipArchive& archive, const std::string& file, const Links& links,
                 Workbook& workbook)
      : XmlReader(archive, file), links_(links), workbook_(workbook) {}

 private:
  void opened(const XmlTag& tag) override {
    if (tag.name == "workbookPr" && tag.is_set("date1904")) workbook_.counts_from_1904 = true;
    if (tag.name == "calcPr" && tag.is_set("fullCalcOnLoad")) workbook_.awaits_calculation = true;
    if (tag.name != "sheet") return;
    if (workbook_.sheets.size() == kMostParts || tag["name"].size() > kLongestNameBytes) {
      refuse_as_damaged("the sheets are too many, or their names too long");
    }
    Workbook::Sheet& sheet = workbook_.sheets.emplace_back();
    sheet.name = without_office_escapes(tag["name"]);
    sheet.hidden = tag["state"] == "hidden" || tag["state"] == "veryHidden";
    if (tag["id"].empty() && sheet.hidden) return;  // a module of macros from Excel 95
    const auto link = links_.find(tag["id"]);
    if (link == links_.end()) {
      refuse_as_damaged(fmt::format("the sheet {} leads nowhere", in_quotes(sheet.name)));
    }
    if (link->second.type == "worksheet") sheet.file = link->second.file;
  }

  const Links& links_;
  Workbook& workbook_;
};

// The code of an escape at the start of `text`.
std::optional<char32_t> escape_at(std::string_view text) {
  if (text.size() < 7 || !text.starts_with("_x") || text[6] != '_') return std::nullopt;
  std::uint32_t code = 0;
  if (std::from_chars(&text[2], &text[6], code, 16).ptr != &text[6]) return std::nullopt;
  return code;
}

}  // namespace

Workbook read_workbook(ZipArchive& archive) {
  Workbook workbook;
  const std::string file =
      part(archive, links_of(archive, ""), "officeDocument", "xl/workbook.xml");
  if (file.empty()) return workbook;
  const Links links = links_of(archive, file);
  WorkbookReader(archive, file, links, workbook).parse();
  workbook.texts_file = part(archive, links, "sharedStrings", "xl/sharedStrings.xml");
  workbook.styles_file = part(archive, links, "styles", "xl/styles.xml");
  return workbook;
}

class SharedTexts::Reader final : public XmlReader {
 public:
  Reader(ZipArchive& archive, const std::string& file, SharedTexts& texts)
      : XmlReader(archive, file), source_(archive.source()), texts_(texts) {}

 private:
  void opened(const XmlTag& tag) override {
    if (tag.name == "rPh") is_phonetic_ = true;
    if (tag.name == "t" && !is_phonetic_) collect(text_);
  }

  void closed(std::string_view name) override {
    if (name == "rPh") is_phonetic_ = false;
    if (name != "si") return;
    texts_.joined_ += without_office_escapes(text_);
    texts_.bounds_.push_back(texts_.joined_.size());
    text_.clear();
    if (std::ssize(texts_.joined_) + 4 * std::ssize(texts_.bounds_) > kMostWorkbookTextBytes) {
      throw engine::InputError(
          fmt::format("{} holds over {} of text.", source_, size_text(kMostWorkbookTextBytes)),
          "Save the sheet as CSV.");
    }
  }

  const std::string& source_;
  SharedTexts& texts_;
  std::string text_;
  bool is_phonetic_ = false;
};

SharedTexts::SharedTexts(ZipArchive& archive, const Workbook& workbook) {
  if (!workbook.texts_file.empty()) Reader(archive, workbook.texts_file, *this).parse();
}

std::optional<std::string_view> SharedTexts::at(Index index) const {
  if (index < 0 || index >= std::ssize(bounds_) - 1) return std::nullopt;
  return std::string_view(joined_).substr(bounds_[index], bounds_[index + 1] - bounds_[index]);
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
