// Reads each file as a study would. Nothing but InputError may escape, and a table must be sound.
#include "tests/fuzz/harness.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include <latentsweep/errors.hpp>
#include "host/input/screening/account.hpp"
#include "host/input/table_reader.hpp"

namespace latentsweep::testing {
namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

// A file in memory, which the readers open by its path as they would any other.
class File {
 public:
  void write(std::string_view contents) const {
    require(::ftruncate(descriptor_, 0) == 0 &&
                ::pwrite(descriptor_, contents.data(), contents.size(), 0) == std::ssize(contents),
            "the input is written");
  }

  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_ = ::memfd_create("input", 0);
};

host::ReadSettings form_settings(Choices& choices) {
  const auto at_times = [&](const std::vector<std::string>& values) {
    const unsigned choice = choices.one_of(values.size() + 1);
    return choice > 0 ? std::optional(values[choice - 1]) : std::nullopt;
  };
  host::ReadSettings settings;
  settings.transpose = choices.one_of(2) == 1;
  settings.skip = choices.one_of(3);
  settings.missing = static_cast<host::ReadSettings::Missing>(choices.one_of(3));
  settings.undetected = at_times({"40", "missing"});
  if (const unsigned header = choices.one_of(3); header > 0) {
    settings.header = static_cast<host::ReadSettings::Header>(header - 1);
  }
  settings.decimal = at_times({".", ","});
  settings.sheet = at_times({"2", "x"});
  if (choices.one_of(2) == 1) settings.delimiter = at_times({",", ";", "tab", "space"});
  return settings;
}

// A few bytes of a sheet or of sparse ARFF may rightly be a table too large to fuzz.
host::InputRules rules_from(Choices& choices) {
  const Index most_cells = choices.one_of(8) == 1 ? 12 : 1 << 20;
  return {.check_size =
              [most_cells](const std::string& source, Index rows, Index columns,
                           std::optional<Index> /*stored*/) {
                if (rows * columns <= most_cells) return;
                throw InputError(source + " is too large.", "Give a smaller table.");
              },
          .keep_missing = choices.one_of(2) == 0};
}

// iconv lets pass the codes beyond Unicode, whose first bytes are from F4 on.
void check_texts(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) {
    if (std::ranges::any_of(text, [](unsigned char c) { return c >= 0xF4; })) continue;
    require(boost::locale::conv::utf_to_utf<char>(text) == text, "all text is UTF-8");
  }
}

void check(const host::Input& file) {
  const host::Data& table = file.table;
  const bool has_gaps = file.missing_cells > 0;
  const auto one_a_row = [&](const auto& cells) {
    return cells.empty() || std::ssize(cells) == table.rows;
  };
  const auto check_numbers = [&](const std::vector<double>& numbers) {
    for (const double number : numbers) {
      require(std::isfinite(number) || (std::isnan(number) && has_gaps),
              "each number is finite, or counted as missing");
    }
  };
  const auto check_labels = [&](const engine::Labels& labels) {
    require(one_a_row(labels.classes), "each row has a class");
    for (const std::int32_t index : labels.classes) {
      require(index < 0 ? has_gaps : index < std::ssize(labels.names), "each class has a name");
    }
    check_texts(labels.names);
  };

  require(table.rows > 0 && std::ssize(table.values) == table.rows * std::ssize(table.columns),
          "the values fill the table");
  require(one_a_row(table.row_names), "each row has a name");
  check_numbers(table.values);
  check_texts(table.columns);
  check_texts(table.row_names);
  check_labels(table.labels);
  check_labels(table.files);
  for (const auto& [key, columns] : table.side) {
    for (const host::SideColumn& column : columns) {
      require(one_a_row(column.numbers), "each row has a number in a column set aside");
      check_numbers(column.numbers);
      check_labels(column.categories);
    }
  }
}

enum class Use {
  features,
  labelled,
  named_columns,
  column_aside,
  new_rows,
  two_files,
  own_labels,
  labels_alone,
  count
};

void read_as_table(const std::string& contents, Choices choices) {
  static const File kFile;
  static const File kCopy;
  const std::string path = kFile.path();
  kFile.write(contents);

  const auto use = static_cast<Use>(choices.one_of(static_cast<unsigned>(Use::count)));
  const std::string position = std::to_string(choices.one_of(4) + 1);
  const host::InputRules rules = rules_from(choices);
  host::ReadSettings settings = form_settings(choices);
  host::StudyNeeds study{.models_missing_cells = true};
  settings.data = {path};
  if (use == Use::labelled) settings.label = position;
  if (use == Use::named_columns) settings.columns = {"2", position};
  if (use == Use::column_aside || use == Use::two_files) study.side_columns["aux"] = {position};
  if (use == Use::own_labels) settings.labels = path;
  if (use == Use::two_files) {
    kCopy.write(contents);
    settings.data.push_back(kCopy.path());
  }

  if (use == Use::labels_alone) {
    const auto choose = [](const auto& header) { return host::choose_all_aside(header, "labels"); };
    check(host::read_table(path, choose, {.allow_missing = true, .form = {.text_alone = true}}));
    return;
  }
  const host::Input input = host::read_input(settings, study, rules);
  check(input);
  const host::Account account = host::account_of(input, settings);
  check_texts({account.description});
  check_texts(account.warnings);
  if (use == Use::new_rows) check(host::read_new_rows(path, settings, study, input.layout));
}

}  // namespace

std::string at_times_lengthened(std::string text, Choices& choices) {
  constexpr std::size_t kPastTheBlocks = (std::size_t{1} << 18) + 1;
  // The choice is a checksum, so that few mutations of a slow input are slow too.
  const unsigned sum = std::accumulate(text.begin(), text.end(), 0U);
  if (choices.one_of(512) != sum % 512) return text;
  const std::size_t start = text.find('\n', text.size() / 2);
  const std::size_t end = text.find('\n', start + 1);
  if (start == std::string::npos || end == std::string::npos) return text;
  std::string copies;
  while (text.size() + copies.size() < kPastTheBlocks) copies.append(text, start, end - start);
  return text.insert(start, copies);
}

std::string deflated(std::string_view plain, bool as_gzip) {
  z_stream stream = {};
  constexpr int kWindowBits = 10;
  const int wrapping = as_gzip ? kWindowBits + 16 : -kWindowBits;
  require(deflateInit2(&stream, 1, Z_DEFLATED, wrapping, 1, Z_DEFAULT_STRATEGY) == Z_OK,
          "zlib starts");
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(plain.data()));
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string little_endian(std::uint64_t value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(value >> (8 * i));
  return text;
}

}  // namespace latentsweep::testing

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace latentsweep::testing;
  if (size < 6) return 0;
  Choices of_file(data[0] | data[1] << 8U);
  const Choices of_reading(data[2] | data[3] << 8U | data[4] << 16U | (data[5] & 0x7FU) << 24U);
  const std::string_view material(reinterpret_cast<const char*>(data) + 6, size - 6);
  try {
    read_as_table(make_file(material, of_file), of_reading);
  } catch (const latentsweep::InputError& refusal) {
    // A zero byte from the file would cut it short.
    require(std::string_view(refusal.what()).find("\n  ") != std::string_view::npos,
            "a refusal reaches its remedy");
  }
  return 0;
}
