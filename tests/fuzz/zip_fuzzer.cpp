// An archive's files, each a line with its name and then its contents, with form feeds between
// them. The harness packs them, since no mutation of a finished archive keeps its checksums.
#include <zlib.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "tests/fuzz/harness.hpp"

namespace latentsweep::testing {
namespace {

using Part = std::pair<std::string_view, std::string_view>;  // a name and the contents

std::vector<Part> parts_of(std::string_view material) {
  const auto take = [](std::string_view& text, char end) {
    const std::string_view taken = text.substr(0, text.find(end));
    text.remove_prefix(std::min(taken.size() + 1, text.size()));
    return taken;
  };
  std::vector<Part> parts;
  while (!material.empty()) {
    std::string_view part = take(material, '\f');
    const std::string_view name = take(part, '\n');
    parts.emplace_back(name, part);
  }
  return parts;
}

// With these, a small input can give all its bytes to one part of a workbook.
void complete_workbook(std::vector<Part>& parts) {
  constexpr std::string_view kUsual =
      "xl/workbook.xml\n<workbook><sheet name='1' id='a'/></workbook>\f"
      "xl/_rels/workbook.xml.rels\n<r><Relationship Id='a' Type='worksheet' Target='s'/></r>\f"
      "xl/sharedStrings.xml\n<sst><si><t>x</t></si><si><t>y</t></si><si><t>NA</t></si></sst>\f"
      "xl/styles.xml\n<cellXfs><xf/><xf numFmtId='14'/><xf numFmtId='46'/></cellXfs>\f"
      "xl/s\n<sheetData><row><c t='s'><v>0</v></c><c t='s'><v>1</v></c></row>"
      "<row><c><v>1</v></c><c s='1'><v>2</v></c></row>"
      "<row><c><v>3</v></c><c s='2'><v>0.5</v></c></row></sheetData>";
  for (const Part& usual : parts_of(kUsual)) {
    if (std::ranges::count(parts, usual.first, &Part::first) == 0) parts.push_back(usual);
  }
}

std::string archive_of(const std::vector<Part>& parts, bool packed) {
  const auto two = [](std::size_t value) { return little_endian(value, 2); };
  const auto four = [](std::size_t value) { return little_endian(value, 4); };
  std::string archive;
  std::string list;
  for (const auto& [name, contents] : parts) {
    const std::string stored = packed ? deflated(contents, false) : std::string(contents);
    const uLong sum = crc32_z(0, reinterpret_cast<const Bytef*>(contents.data()), contents.size());
    // The version, flags, method and time; the checksum and sizes; the lengths of name and extras.
    const std::string header = two(20) + two(0) + two(packed ? Z_DEFLATED : 0) + four(0) +
                               four(sum) + four(stored.size()) + four(contents.size()) +
                               two(name.size()) + two(0);
    list.append("PK\1\2").append(two(20)).append(header).append(10, '\0');
    list.append(four(archive.size())).append(name);
    archive.append("PK\3\4").append(header).append(name).append(stored);
  }
  return archive + list + "PK\5\6" + four(0) + two(parts.size()) + two(parts.size()) +
         four(list.size()) + four(archive.size()) + two(0);
}

}  // namespace

std::string make_file(std::string_view material, Choices& choices) {
  const bool is_workbook = choices.one_of(2) == 0;
  const bool packed = choices.one_of(8) == 1;
  // Then the last three bytes are a place in the archive, from its end, and a value to put there.
  const bool damaged = choices.one_of(4) == 1 && material.size() > 3;
  const std::string_view damage = material.substr(material.size() - (damaged ? 3 : 0));
  material.remove_suffix(damage.size());

  std::vector<Part> parts = parts_of(material);
  if (is_workbook) complete_workbook(parts);
  std::string archive = archive_of(parts, packed);
  if (damaged) {
    const std::size_t place = 256U * static_cast<Bytef>(damage[0]) + static_cast<Bytef>(damage[1]);
    archive[archive.size() - 1 - place % archive.size()] = damage[2];
  }
  return archive;
}

}  // namespace latentsweep::testing
