#include "host/input/formats/npz.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "engine/core/errors.hpp"
#include "host/input/formats/npy.hpp"
#include "host/input/formats/npy_header.hpp"
#include "host/input/formats/sheet_option.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;

class Arrays {
 public:
  explicit Arrays(ZipArchive& archive) : archive_(archive) {
    for (const std::string& file : archive.files()) {
      names_.push_back(file.substr(0, file.rfind('.')));
      const NpyHeader header = read_npy_header(*archive.open(file), source_of(names_.size() - 1));
      const bool has_numbers = !header.structured && header.types[0].is_number();
      const bool is_matrix = has_numbers && header.shape.size() == 2;
      outlines_.push_back({header.shape_text(), is_matrix, header.shape.size() == 1,
                           header.shape.size() == 2 && header.shape[1] == 1});
    }
  }

  std::unique_ptr<Records> read(const FormOptions& options) const {
    const auto named = named_by_sheet_option(names_, "array", archive_.source(), options);
    if (names_.size() == 1) return open(0);
    if (options.text_alone) return labels(named);
    if (named) return open(*named);
    if (const auto matrix = only([&](std::size_t i) { return outlines_[i].is_matrix; })) {
      return open(*matrix, "is its only 2-D array of numbers, so it is read (--sheet)");
    }
    refuse("Choose one with --sheet NAME.");
  }

 private:
  struct Outline {
    std::string shape;
    bool is_matrix;
    bool is_vector;
    bool is_column;
  };

  // --sheet may name the data, in this very file, so it counts only where it names labels.
  std::unique_ptr<Records> labels(std::optional<std::size_t> named) const {
    const auto holds_labels = [&](std::size_t i) {
      return outlines_[i].is_vector || outlines_[i].is_column || is_one_hot(i);
    };
    if (named && holds_labels(*named)) return open(*named);
    if (const auto vector = only([&](std::size_t i) { return outlines_[i].is_vector; })) {
      return open(*vector, "is its only 1-D array, so it is read");
    }
    if (const auto found = only(holds_labels)) {
      return open(*found, "is its only array with one label in a row, so it is read");
    }
    if (named) {
      refuse("Save the labels in a file of their own: numpy.save(FILE, arrays[NAME]).");
    }
    refuse("Choose one with --sheet NAME, or save it alone: numpy.save(FILE, arrays[NAME]).");
  }

  bool is_one_hot(std::size_t array) const {
    if (!outlines_[array].is_matrix) return false;
    for (const auto rows = open(array); rows->next();) {
      const auto count = [&](double value) {
        return std::ranges::count(rows->fields(), value, &Field::number);
      };
      if (count(1) != 1 || count(0) != std::ssize(rows->fields()) - 1) return false;
    }
    return true;
  }

  std::optional<std::size_t> only(const std::function<bool(std::size_t)>& suits) const {
    std::optional<std::size_t> found;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (!suits(i)) continue;
      if (found) return std::nullopt;
      found = i;
    }
    return found;
  }

  std::string source_of(std::size_t array) const {
    return fmt::format("array {} of {}", in_quotes(names_[array]), archive_.source());
  }

  std::unique_ptr<Records> open(std::size_t array, std::string_view why = {}) const {
    Form form;
    form.description = fmt::format("array {} of a NumPy archive", in_quotes(names_[array]));
    if (!why.empty()) {
      form.notes.push_back(
          fmt::format("In {}, {} {}.", archive_.source(), in_quotes(names_[array]), why));
    }
    return read_npy(archive_.open(archive_.files()[array]), source_of(array), std::move(form));
  }

  [[noreturn]] void refuse(const std::string& remedy) const {
    std::vector<std::string> shown;
    shown.reserve(names_.size());
    for (std::size_t i = 0; i < names_.size(); ++i) {
      shown.push_back(in_quotes(names_[i]) + ' ' + outlines_[i].shape);
    }
    throw InputError(fmt::format("{} holds several arrays: {}.", archive_.source(), listed(shown)),
                     remedy);
  }

  ZipArchive& archive_;
  std::vector<std::string> names_;
  std::vector<Outline> outlines_;
};

}  // namespace

std::unique_ptr<Records> read_npz(ZipArchive& archive, const FormOptions& options) {
  if (archive.holds("format.npy") && archive.holds("shape.npy") && archive.holds("data.npy") &&
      (archive.holds("indptr.npy") || archive.holds("row.npy") || archive.holds("coords.npy") ||
       archive.holds("offsets.npy"))) {
    throw InputError(archive.source() + " holds a sparse matrix of SciPy's.",
                     "Save it dense: numpy.save(FILE, scipy.sparse.load_npz(ARCHIVE).toarray()).");
  }
  return Arrays(archive).read(options);
}

}  // namespace latentsweep::host
