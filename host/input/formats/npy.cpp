// One array as NumPy saves it. One in Fortran's order is held whole, as stored.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <deque>
#include <limits>

#include "host/input/formats/readers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr Index kBlockBytes = Index{1} << 18;

static_assert(std::endian::native == std::endian::little);

// An integer of up to eight bytes.
std::uint64_t bits_at(const char* at, Index bytes, bool big_endian) {
  std::uint64_t bits = 0;
  bytes == 8 ? std::memcpy(&bits, at, 8) : std::memcpy(&bits, at, bytes);  // 8 is one instruction
  return big_endian ? __builtin_bswap64(bits) >> (64 - 8 * bytes) : bits;
}

double float_of(std::uint64_t bits, Index bytes) {
  if (bytes == 8) return std::bit_cast<double>(bits);
  if (bytes == 4) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  const auto exponent = static_cast<int>(bits >> 10U & 31U);
  const auto fraction = static_cast<double>(bits & 1023U);
  double size = std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0) size = std::ldexp(fraction, -24);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return bits >> 15U == 0 ? size : -size;
}

// The date that `count` of a datetime64's units come to, which its code gives as `[D]` or `[10s]`.
std::optional<std::string> datetime_text(Index count, std::string_view code) {
  constexpr std::string_view kUnits[] = {"ns]", "us]", "ms]", "s]", "m]", "h]", "D]", "W]"};
  constexpr Index kInUnit[] = {1, 1000, 1000, 1000, 60, 60, 24, 7};  // of the one before
  code.remove_prefix(code.find('[') + 1);
  Index multiple = 1;
  const char* const end = code.data() + code.size();
  const std::string_view unit(std::from_chars(code.data(), end, multiple).ptr, end);
  if (__builtin_mul_overflow(count, multiple, &count)) return std::nullopt;

  if (unit == "Y]" || unit == "M]") {
    const Index in_year = unit == "Y]" ? 1 : 12;
    if (count < -1969 * in_year || count >= 8030 * in_year) return std::nullopt;
    count += 1970 * in_year;
    return fmt::format("{:04}-{:02}-01", count / in_year, count % in_year + 1);
  }
  for (Index i = 0, nanoseconds = 1; i < std::ssize(kUnits); ++i) {
    nanoseconds *= kInUnit[i];
    if (unit == kUnits[i]) return date_text(count, nanoseconds);
  }
  return std::nullopt;
}

bool is_read(const NpyType& type) {
  const bool fits_a_word = type.bytes <= 8 && std::has_single_bit<std::uint64_t>(type.bytes);
  if (type.is_number()) return fits_a_word && (type.kind != 'f' || type.bytes > 1);
  if (type.kind == 'U' || type.kind == 'S') return type.bytes > 0;
  return type.kind == 'M' && type.bytes == 8;
}

// What the values are, and a line that makes others of them.
std::pair<std::string, std::string> unread_values(const NpyType& type, bool is_field) {
  if (is_field) {
    return {type.kind == 0 ? "several values in a row" : "values of type " + in_quotes(type.code),
            "numpy.save(FILE, a[NAMES]), with the names of the fields that hold one number or one "
            "string each; for a DataFrame, frame.to_csv(FILE)"};
  }
  switch (type.kind) {
    case 'O':
      return {"pickled Python objects, which are never loaded",
              "numpy.save(FILE, a.astype(float)), or a.astype(str) for labels"};
    case 'c':
      return {"complex numbers", "numpy.save(FILE, numpy.column_stack([a.real, a.imag]))"};
    case 'm':
      return {"spans of time", "numpy.save(FILE, a / numpy.timedelta64(1, 's'))"};
    default:
      return {"values of type " + in_quotes(type.code), "numpy.save(FILE, a.astype(float))"};
  }
}

void require_table(const NpyHeader& header, const std::string& source) {
  for (const NpyType& type : header.types) {
    if (is_read(type)) continue;
    const auto [values, line] = unread_values(type, header.structured);
    const std::string field = header.structured ? ", field " + in_quotes(type.name) + ',' : "";
    throw InputError(fmt::format("{}{} holds {}.", source, field, values),
                     fmt::format("Save it again in Python: {}.", line));
  }
  const auto refuse = [&](std::string_view fault, const std::string& remedy) {
    throw InputError(fmt::format("{} has the shape {}, {}.", source, header.shape_text(), fault),
                     remedy);
  };
  const std::vector<Index>& shape = header.shape;
  if (shape.empty() || std::ranges::count(shape, 0) > 0 || header.types.empty()) {
    refuse(shape.empty() ? "which is a single value" : "and holds no values",
           "Save an array with a row for each sample: numpy.save(FILE, numpy.vstack(samples)).");
  }
  if (shape.size() > 2) {
    refuse("and a table has two axes",
           "With samples on the first axis: numpy.save(FILE, a.reshape(len(a), -1)).");
  }
  const Index across = shape.size() == 2 ? shape[1] : 1;
  if (header.structured && across > 1) {
    refuse("and named fields too", "Save a record for each sample: numpy.save(FILE, a.ravel()).");
  }
  if (shape[0] > kMostRows) {
    refuse(fmt::format("and at most {} are read", counted(kMostRows, "row")),
           "Save fewer rows: numpy.save(FILE, a[::10]).");
  }
  if (across > kMostColumns || across * header.item_bytes > kLongestLineBytes) {
    refuse(fmt::format("and a row may have at most {} and {}", counted(kMostColumns, "column"),
                       size_text(kLongestLineBytes)),
           "Save fewer columns, or, if the samples are the columns, numpy.save(FILE, a.T).");
  }
}

class NpyRecords final : public Records {
 public:
  NpyRecords(std::unique_ptr<Bytes> bytes, std::string source, Form form)
      : bytes_(std::move(bytes)),
        source_(std::move(source)),
        header_(read_npy_header(*bytes_, source_)) {
    require_table(header_, source_);
    rows_ = header_.shape[0];
    across_ = header_.shape.size() == 2 ? header_.shape[1] : 1;
    by_columns_ = header_.fortran_order && rows_ > 1 && across_ > 1;
    form_ = std::move(form);
    form_.header = header_.structured ? Form::Header::present : Form::Header::absent;
    form_.line_word = "row";
    line_ = header_.structured ? -1 : 0;  // the names are line 0
  }

  bool next() override {
    if (line_ == rows_) return false;
    texts_.clear();
    fields_.clear();
    if (++line_ == 0) {
      for (const NpyType& type : header_.types) fields_.push_back({.text = type.name});
    } else {
      by_columns_ ? gather(line_ - 1) : stream();
    }
    return true;
  }

  void rewind() override {
    line_ = header_.structured ? -1 : 0;
    if (by_columns_ && items_read_ == rows_ * across_) return;
    bytes_->rewind();
    read_npy_header(*bytes_, source_);
    blocks_.clear();
    items_read_ = 0;
  }

  // The header's word, as far as the bytes read so far bear it out.
  Index expected_lines() const override {
    const double fraction = bytes_->fraction_read();
    if (fraction <= 0) return 0;
    const double held = static_cast<double>(items_read_) / static_cast<double>(across_) / fraction;
    const bool is_borne_out = held >= 0.99 * static_cast<double>(rows_);
    return (is_borne_out ? rows_ : static_cast<Index>(held)) + (header_.structured ? 1 : 0);
  }

 private:
  // The next `items`, or those that the header has left.
  std::string read_block(Index items) {
    const Index promised = rows_ * across_;
    items = std::min(items, promised - items_read_);
    std::string block;
    // It grows with what the file really holds.
    for (const Index size = items * header_.item_bytes; std::ssize(block) < size;) {
      const Index start = std::ssize(block);
      block.resize(std::min(size, start + kBlockBytes));
      const Index end = start + static_cast<Index>(bytes_->read(std::span(block).subspan(start)));
      if (end == std::ssize(block)) continue;
      throw InputError(
          fmt::format("{} is cut short: its header promises the shape {}, and it ends after {}.",
                      source_, header_.shape_text(),
                      counted(items_read_ + end / header_.item_bytes, "item")),
          "Copy it again, or save the array again with numpy.save.");
    }
    items_read_ += items;
    // Only a read past the end compares an archive's checksum.
    if (char beyond = 0; items_read_ == promised && bytes_->read({&beyond, 1}) > 0) {
      throw InputError(
          fmt::format("{} goes on after its array of shape {}.", source_, header_.shape_text()),
          "Save one array to a file: numpy.save(FILE, numpy.concatenate(arrays)).");
    }
    return block;
  }

  void stream() {
    const Index row_bytes = across_ * header_.item_bytes;
    if (blocks_.empty() || at_ == std::ssize(blocks_.front())) {
      blocks_.resize(1);
      blocks_.front() = read_block(across_ * std::max<Index>(1, kBlockBytes / row_bytes));
      at_ = 0;
    }
    for (Index i = 0; i < across_; ++i, at_ += header_.item_bytes) {
      for (const NpyType& type : header_.types) add(type, &blocks_[0][at_ + type.offset]);
    }
  }

  void gather(Index row) {
    const Index in_block = std::max<Index>(1, kBlockBytes / header_.item_bytes);
    while (items_read_ < rows_ * across_) blocks_.push_back(read_block(in_block));
    for (Index item = row; item < items_read_; item += rows_) {
      add(header_.types[0], blocks_[item / in_block].data() + item % in_block * header_.item_bytes);
    }
  }

  void add_text(std::string text) {
    fields_.push_back({.text = texts_.emplace_back(std::move(text))});
  }

  // One that a double would round is given as text, so that long identifiers stay distinct.
  template <class Integer>
  void add_integer(Integer value) {
    const auto number = static_cast<double>(value);
    if (std::abs(number) >= 0x1p53) return add_text(std::to_string(value));
    fields_.push_back({.number = number});
  }

  void add_string(const NpyType& type, std::string_view stored) {
    std::string text(type.kind == 'S' ? stored : "");
    for (Index at = 0; type.kind == 'U' && at < type.bytes; at += 4) {
      append_utf8(text, static_cast<char32_t>(bits_at(&stored[at], 4, type.big_endian)));
    }
    text.erase(text.find_last_not_of('\0') + 1);
    add_text(type.kind == 'U' ? std::move(text) : printable(text));  // bytes state no encoding
  }

  void add_date(const NpyType& type, Index count) {
    if (count == std::numeric_limits<Index>::min()) return add_text({});  // NaT
    std::optional<std::string> text = datetime_text(count, type.code);
    if (!text) {
      throw InputError(fmt::format("{}, row {}: {} of type {} is no date in the years 1 to 9999.",
                                   source_, line_, count, in_quotes(type.code)),
                       "Save such values as numbers: a.astype('int64').");
    }
    add_text(std::move(*text));
  }

  void add(const NpyType& type, const char* at) {
    if (type.kind == 'U' || type.kind == 'S') return add_string(type, {at, at + type.bytes});
    const std::uint64_t bits = bits_at(at, type.bytes, type.big_endian);
    const Index unused_bits = 64 - 8 * type.bytes;
    if (type.kind == 'f') return fields_.push_back({.number = float_of(bits, type.bytes)});
    if (type.kind == 'i')
      return add_integer(static_cast<Index>(bits << unused_bits) >> unused_bits);
    if (type.kind == 'M') return add_date(type, static_cast<Index>(bits));
    add_integer(type.kind == 'b' && bits != 0 ? 1 : bits);
  }

  std::unique_ptr<Bytes> bytes_;
  std::string source_;
  NpyHeader header_;
  Index rows_ = 0;
  Index across_ = 0;  // items in a row
  bool by_columns_ = false;

  std::vector<std::string> blocks_;  // the whole array if it is by columns, and else a few rows
  Index at_ = 0;                     // in those rows
  Index items_read_ = 0;
  std::deque<std::string> texts_;  // what the line's fields point into
};

}  // namespace

std::unique_ptr<Records> read_npy(std::unique_ptr<Bytes> bytes, const std::string& source,
                                  Form form) {
  return std::make_unique<NpyRecords>(std::move(bytes), source, std::move(form));
}

}  // namespace latentsweep::host
