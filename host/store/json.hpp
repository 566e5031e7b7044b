// The JSON of the store's files: their format number and their seal.
#pragma once

#include <fmt/format.h>

#include <string>

#include "host/store/damage.hpp"
#include "host/store/fields.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {

// Rises only when an older program would misread a store. Readers ignore keys that they don't know.
constexpr int kStoreFormat = 1;

inline void check_format(const Json& json, const std::filesystem::path& path) {
  const auto format = json.at("format").get<Index>();
  if (format <= kStoreFormat) return;
  throw InputError(fmt::format("{} has format {}, and this program reads up to {}.", path.string(),
                               format, kStoreFormat),
                   "Nothing was changed. Open it with a newer latentsweep.");
}

// Returns `read()`, and blames `path` for what it finds amiss. See `damaged` for `otherwise`.
template <class Read>
auto blaming(const std::filesystem::path& path, const std::string& otherwise, Read read) {
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) {
    throw damaged(path, "it is missing", otherwise);
  }
  try {
    return read();
  } catch (const Malformed& error) {
    throw damaged(path, error.what(), otherwise);
  } catch (const Json::exception&) {
    throw damaged(path, "it is not the JSON that was written", otherwise);
  }
}

// A file's first line, which vouches for the rest.
inline std::string seal(std::string_view rest) {
  return fmt::format("{{\"checksum\": \"{}\",", checksum(rest));
}

// `indent` is -1 for none.
inline std::string sealed(Json json, int indent) {
  json["format"] = kStoreFormat;
  json["version"] = LATENTSWEEP_VERSION;
  const std::string rest = (indent < 0 ? "\n" : "") + json.dump(indent).substr(1) + '\n';
  return seal(rest) + rest;
}

inline Json read_sealed(const std::filesystem::path& path) {
  const std::string contents = read_file(path);
  const std::string_view text = contents;
  Json json = Json::parse(text);
  check_format(json, path);  // first, since a newer format explains anything else
  const std::size_t line_end = std::min(text.find('\n'), text.size());
  if (text.substr(0, line_end) != seal(text.substr(line_end))) {
    throw Malformed("it does not match its checksum");
  }
  return json;
}

// These names become paths, some of which a rerun removes.
inline void check_file_name(const std::string& name) {
  if (name.empty() || name[0] == '.' || name.find('/') != std::string::npos) {
    throw Malformed("it names a file outside the sweep's folder");
  }
}

// The names of a folder's JSON files, without their ending.
inline std::vector<std::string> json_stems(const std::filesystem::path& folder) {
  std::vector<std::string> stems;
  for (const std::string& name : names_in(folder)) {
    if (name.ends_with(".json") && name[0] != '.')
      stems.push_back(std::filesystem::path(name).stem());
  }
  return stems;
}

}  // namespace latentsweep::host
