// Each format's reader, and what several of them share. All throw InputError.
#pragma once

#include "host/input/formats/archive.hpp"
#include "host/input/formats/records.hpp"

namespace latentsweep::host {

// The first few thousand bytes, after which it is at the start again.
std::string head_of(Bytes& bytes);

// Through gzip, if it is packed with that.
std::unique_ptr<Bytes> open_unpacked(const std::string& path);

// Both take UTF-8 without a byte-order mark. The first gives null for text that is not ARFF.
std::unique_ptr<Records> read_arff(std::shared_ptr<Bytes> text, const std::string& source);
std::unique_ptr<Records> read_delimited(std::shared_ptr<Bytes> text, const std::string& source,
                                        const FormOptions& options);

// The type of an array's items, or of one field of them.
struct NpyType {
  std::string name;  // of a field
  std::string code;  // as NumPy writes it: `<f8`, `|S5`, `<M8[ns]`
  char kind = 0;     // the code's letter; 0 for a field that holds several values
  bool big_endian = false;
  Index bytes = 0;
  Index offset = 0;  // in an item

  bool is_number() const { return kind == 'f' || kind == 'i' || kind == 'u' || kind == 'b'; }
};

// What a `.npy` file says of its array (`numpy.lib.format`).
struct NpyHeader {
  std::vector<NpyType> types;  // one, or a structured array's fields without its padding
  bool structured = false;
  Index item_bytes = 0;
  bool fortran_order = false;
  std::vector<Index> shape;

  std::string shape_text() const;  // "(100, 3)"
};

// Leaves `bytes` at the first item. Throws InputError for a damaged header, but not for an array
// that is no table.
NpyHeader read_npy_header(Bytes& bytes, const std::string& source);

// `form` gives the description and the notes.
std::unique_ptr<Records> read_npy(std::unique_ptr<Bytes> bytes, const std::string& source,
                                  Form form = {.description = "NumPy array"});

// Each of the archive's files is named `*.npy`.
std::unique_ptr<Records> read_npz(ZipArchive& archive, const FormOptions& options);

// Null where the archive is no workbook.
std::unique_ptr<Records> read_xlsx(std::shared_ptr<ZipArchive> archive, const FormOptions& options);

// Formats that we know and do not read, by a file's first bytes, and then by those of its text.
void refuse_foreign_bytes(std::string_view head, const std::string& source, bool gzipped);
void refuse_foreign_text(std::string_view head, const std::string& source, bool gzipped);

// Among sheets or arrays: by its name, whatever the case, or else by its position. For labels it
// may give neither, since it is then meant for the data's file.
std::optional<std::size_t> named_by_sheet_option(const std::vector<std::string>& names,
                                                 const std::string& noun, const std::string& source,
                                                 const FormOptions& options);

constexpr Index kNanosecondsInDay = Index{86'400} * 1'000'000'000;

// `2024-03-01`, or `2024-03-01T12:30:05` past midnight, for a count of units since 1970. Nothing
// outside the years 1 to 9999.
std::optional<std::string> date_text(Index count, Index nanoseconds_in_unit);

// A format that is text, with a window that moves through it.
class TextRecords : public Records {
 public:
  void rewind() override;

 protected:
  TextRecords(std::shared_ptr<Bytes> text, std::string source)
      : text_(std::move(text)), source_(std::move(source)) {}

  void read_more();
  std::string_view take_line();  // whatever its quotes; valid until more is read
  Index bytes_used() const { return bytes_read_ - std::ssize(rest_); }
  double fraction_used() const { return text_->fraction_read() * bytes_used() / bytes_read_; }

  // Names the file and the line.
  InputError refusal(std::string_view fault, const std::string& remedy) const;

  std::shared_ptr<Bytes> text_;
  std::string source_;
  std::string_view rest_;  // of the window, followed by a newline
  bool ended_ = false;
  Index lines_read_ = 0;

 private:
  std::string window_;
  Index bytes_read_ = 0;
};

}  // namespace latentsweep::host
