#include "host/options/request.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <system_error>

#include "host/options/spec_syntax.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

OptionValue item_of(const toml::node& node, const std::string& place) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* real = node.as_floating_point()) return real->get();
  if (const auto* flag = node.as_boolean()) return flag->get();
  throw InputError(place + ": the value is a table, a date or a list within a list.",
                   "Give a number, a text in quotes, or a list of them.");
}

Values parse_node(const Option& option, const toml::node& node, const std::string& place) {
  const toml::array* const array = node.as_array();
  if (array == nullptr) return checked_value(option, item_of(node, place), place);
  Values items;
  for (const toml::node& item : *array) items.push_back(item_of(item, place));
  check_commas(option, as_typed(*array, option_texts(items)), place);
  return checked_items(option, items, place);
}

class SpecReader {
 public:
  explicit SpecReader(const fs::path& path) : path_(path), document_(path) {}

  SweepRequest read() const {
    const toml::table& document = document_.top();
    const Index format = format_of(document);

    SweepRequest request;
    std::multimap<toml::source_position, StudyRequest> studies;  // in the file's order
    for (const auto& [name, node] : document) {
      const std::string key(name.str());
      if (const StudyKind* kind = find_kind(key)) {
        for (const toml::table* table : tables_of(node, key)) {
          studies.emplace(table->source().begin, read_study(*kind, *table));
        }
      } else if (const Option* option = find_option(sweep_options_, key)) {
        read_option(*option, node, request.options);
      } else if (key != "format") {
        refuse_at_top(key, node);
      }
    }
    if (studies.empty()) throw InputError(document_.source() + " holds no study.", how_to_start());
    for (auto& [position, study] : studies) {
      study.migrate_from(format);
      if (format == 1) read_checksum_comment(study);
      request.studies.push_back(std::move(study));
    }
    return request;
  }

 private:
  // First of all, since a newer format explains any unknown key.
  Index format_of(const toml::table& document) const {
    const toml::node* const node = document.get("format");
    if (node == nullptr) return kSpecFormat;
    const Option option{.type = OptionType::integer, .minimum = 1};
    const auto format =
        std::get<std::int64_t>(parse_node(option, *node, place(*node, "format"))[0]);
    if (format <= kSpecFormat) return format;
    throw InputError(fmt::format("{}: the spec has format {}, and this program reads up to {}.",
                                 place(*node), format, kSpecFormat),
                     "Run it with a newer latentsweep.");
  }

  // Format 1 had the data's checksum in a comment.
  void read_checksum_comment(StudyRequest& study) const {
    OptionMap& options = study.options;
    const std::string start = fmt::format("# The data of {} had checksum ",
                                          study.name().empty() ? study.kind->name : study.name());
    for (const std::string& line : document_.lines()) {
      if (!line.starts_with(start) || !options.has(&ReadSettings::data)) continue;
      options.set_default(&StudySettings::checksum, split(line.substr(start.size()), '.').at(0));
    }
  }

  std::vector<const toml::table*> tables_of(const toml::node& node, const std::string& key) const {
    if (node.is_table()) return {node.as_table()};
    if (!node.is_array_of_tables()) {
      throw InputError(place(node, key) + ": this is a kind of study, not a key.", how_to_start());
    }
    std::vector<const toml::table*> tables;
    for (const toml::node& table : *node.as_array()) tables.push_back(table.as_table());
    return tables;
  }

  StudyRequest read_study(const StudyKind& kind, const toml::table& table) const {
    const OptionTable options = study_options(kind);
    StudyRequest study{&kind, {}, place(table)};
    for (const auto& [name, node] : table) {
      const std::string key(name.str());
      if (const Option* option = find_option(options, key)) {
        read_option(*option, node, study.options);
        continue;
      }
      if (key == option_of(&StudySettings::generator).key) {
        throw InputError(
            place(node, key) +
                ": this study draws its data from a generator, which a spec cannot hold.",
            "Give the generator again from Python or C++, to the sweep or to resume. For the "
            "built-in data, write generate.");
      }
      if (key == option_of(&StudySettings::cluster).key) {
        throw InputError(
            place(node, key) + ": this study clusters with a function, which a spec cannot hold.",
            "Give it again from Python or C++. For the built-in methods, write clustering.");
      }
      const bool belongs_on_top = key == "format" || find_option(sweep_options_, key) != nullptr;
      throw InputError(
          fmt::format("{}: [[{}]] has no key {}.", place(node), kind.name, in_quotes(key)),
          belongs_on_top ? "It applies to the whole sweep: move it above the first study."
                         : suggestion(key, keys_of(options),
                                      fmt::format("See latentsweep {} --help.", kind.name)));
    }
    return study;
  }

  void read_option(const Option& option, const toml::node& node, OptionMap& options) const {
    const std::string where = place(node, option.key);
    Values values = parse_node(option, node, where);
    if (option.path) {
      document_.check_backslashes(node, where);
      for (OptionValue& value : values) {
        if (!is_standard_input(option, value)) {
          value = resolved(option, std::get<std::string>(value), where);
        } else if (path_ == "-") {
          throw InputError(where + ": standard input can be read only once, and it held the spec.",
                           "Save the spec or the table in a file, and give its path.");
        }
      }
    }
    options[option.key] = std::move(values);
  }

  std::string resolved(const Option& option, const std::string& typed,
                       const std::string& where) const {
    if (typed == memory_source(option)) {
      throw InputError(
          where + ": this table came from memory, not from a file.",
          "Its sweep's store has it: give latentsweep run the folder, or name a file here.");
    }
    const fs::path path = path_.parent_path() / typed;
    check_path(typed, path, where);
    return path.string();
  }

  [[noreturn]] void refuse_at_top(const std::string& key, const toml::node& node) const {
    if (node.is_table() || node.is_array_of_tables()) {
      throw InputError(fmt::format("{}: {} is not a kind of study.", place(node), in_quotes(key)),
                       suggestion(key, kind_names(), how_to_start()));
    }
    const std::string fault =
        fmt::format("{}: the top of a spec has no key {}.", place(node), in_quotes(key));
    for (const StudyKind& kind : study_kinds()) {
      if (find_option(study_options(kind), key) == nullptr) continue;
      throw InputError(fault, fmt::format("Move it below a line such as [[{}]].", kind.name));
    }
    const std::vector<std::string> keys = keys_of(sweep_options_);
    throw InputError(fault, suggestion(key, keys, fmt::format("Its keys are {}.", listed(keys))));
  }

  static std::string how_to_start() {
    return fmt::format("Start each study with a line [[{}]].", fmt::join(kind_names(), "]] or [["));
  }

  std::string place(const toml::node& node) const { return document_.place(node); }

  std::string place(const toml::node& node, const std::string& key) const {
    return fmt::format("{}, key \"{}\"", place(node), key);
  }

  const fs::path& path_;
  SpecDocument document_;

  OptionTable sweep_options_ = sweep_options();
};

// Control characters go by number, since a path with \n or \t in it is taken for Windows's.
std::string string_literal(const std::string& text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') literal += '\\';
    literal += c == '\t' || c == '\n' ? fmt::format("\\u{:04x}", +c) : std::string(1, c);
  }
  literal = printable(literal) + '"';
  try {
    if (toml::parse("text = " + literal)["text"] == text) return literal;
  } catch (const toml::parse_error&) {  // NOLINT(bugprone-empty-catch): the same fault, below
  }
  throw InputError(fmt::format("{} is not UTF-8, so no spec can record it.", in_quotes(text)),
                   "Rename the file or the column, or give the column by its position.");
}

std::string literal(const Option& option, const OptionValue& value) {
  const auto* const text = std::get_if<std::string>(&value);
  if (text == nullptr) return option_text(value);
  if (!option.path || *text == memory_source(option) || is_standard_input(option, value)) {
    return string_literal(*text);
  }
  std::error_code unresolved;  // as for a pipe
  const fs::path canonical = fs::canonical(*text, unresolved);
  return string_literal(unresolved ? fs::absolute(*text) : canonical);
}

std::string assignments(const OptionTable& table, const OptionMap& options) {
  std::string lines;
  for (const Option& option : table) {
    if (!options.contains(option.key)) continue;
    std::vector<std::string> items;
    for (const OptionValue& value : options.at(option.key)) {
      items.push_back(literal(option, value));
      if (!is_standard_input(option, value)) continue;
      lines += "# This table came from standard input. latentsweep run DIR resumes without it.\n";
    }
    const bool as_list = option.path ? items.size() > 1 : option.list;
    lines += as_list ? fmt::format("{} = [{}]\n", option.key, fmt::join(items, ", "))
                     : fmt::format("{} = {}\n", option.key, items.at(0));
  }
  return lines;
}

}  // namespace

SweepRequest read_spec(const fs::path& path) {
  return SpecReader(path).read();
}

std::string spec_text(const SweepRequest& request, Index format) {
  std::string text =
      fmt::format("format = {}\n{}", format, assignments(sweep_options(), request.options));
  for (const StudyRequest& study : request.studies) {
    text += fmt::format("\n[[{}]]\n{}", study.kind->name,
                        assignments(recorded_options(*study.kind), study.options));
  }
  return text;
}

}  // namespace latentsweep::host
