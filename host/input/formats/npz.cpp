// Chooses among the arrays that `numpy.savez` put into an archive.
#include <fmt/format.h>

#include <algorithm>

#include "host/input/formats/readers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

bool is_one_hot(Records& rows) {
  while (rows.next()) {
    const auto count = [&](double value) {
      return std::ranges::count(rows.fields(), value, &Field::number);
    };
    if (count(1) != 1 || count(0) != std::ssize(rows.fields()) - 1) return false;
  }
  return true;
}

}  // namespace

std::unique_ptr<Records> read_npz(ZipArchive& archive, const FormOptions& options) {
  if (archive.holds("format.npy") && archive.holds("shape.npy") && archive.holds("data.npy") &&
      (archive.holds("indptr.npy") || archive.holds("row.npy") || archive.holds("coords.npy") ||
       archive.holds("offsets.npy"))) {
    throw InputError(archive.source() + " holds a sparse matrix of SciPy's.",
                     "Save it dense: numpy.save(FILE, scipy.sparse.load_npz(ARCHIVE).toarray()).");
  }
  std::vector<std::string> names;
  const auto source_of = [&](std::size_t array) {
    return fmt::format("array {} of {}", in_quotes(names[array]), archive.source());
  };
  const auto open = [&](std::size_t array, const char* why = nullptr) {
    const std::string name = in_quotes(names[array]);
    Form form{.description = fmt::format("array {} of a NumPy archive", name)};
    if (why != nullptr) form.notes = {fmt::format("In {}, {} {}.", archive.source(), name, why)};
    return read_npy(archive.open(archive.files()[array]), source_of(array), std::move(form));
  };
  std::vector<std::string> shown;
  std::vector<std::size_t> matrices, vectors, labels;
  for (const std::string& file : archive.files()) {
    const std::size_t array = names.size();
    names.push_back(file.substr(0, file.rfind('.')));
    const NpyHeader header = read_npy_header(*archive.open(file), source_of(array));
    const std::vector<Index>& shape = header.shape;
    shown.push_back(in_quotes(names[array]) + ' ' + header.shape_text());
    if (shape.size() == 1) vectors.push_back(array);
    if (shape.size() == 1 || (shape.size() == 2 && shape[1] == 1)) labels.push_back(array);
    if (shape.size() == 2 && !header.structured && header.types[0].is_number())
      matrices.push_back(array);
  }

  const auto named = named_by_sheet_option(names, "array", archive.source(), options);
  const auto several = [&](const char* remedy) {
    return InputError(fmt::format("{} holds several arrays: {}.", archive.source(), listed(shown)),
                      remedy);
  };
  if (names.size() == 1) return open(0);
  if (!options.text_alone) {
    if (named) return open(*named);
    if (matrices.size() != 1) throw several("Choose one with --sheet NAME.");
    return open(matrices[0], "is its only 2-D array of numbers, so it is read (--sheet)");
  }
  // --sheet may name the data, in this very file, so it counts only where it names labels.
  for (const std::size_t array : matrices) {
    const bool matters = array == named || vectors.size() != 1;
    if (matters && std::ranges::count(labels, array) == 0 && is_one_hot(*open(array)))
      labels.push_back(array);
  }
  if (named && std::ranges::count(labels, *named) > 0) return open(*named);
  if (vectors.size() == 1) return open(vectors[0], "is its only 1-D array, so it is read");
  if (labels.size() == 1)
    return open(labels[0], "is its only array with one label in a row, so it is read");
  throw several(
      named ? "Save the labels in a file of their own: numpy.save(FILE, arrays[NAME])."
            : "Choose one with --sheet NAME, or save it alone: numpy.save(FILE, arrays[NAME]).");
}

}  // namespace latentsweep::host
