#include "host/input/formats/zip_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/errors.hpp"
#include "host/input/formats/npz.hpp"
#include "host/input/formats/workbook.hpp"
#include "host/input/formats/xlsx.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {

std::unique_ptr<Records> read_zip_table(int descriptor, const std::string& source,
                                        const FormOptions& options) {
  using engine::InputError;
  const auto archive = std::make_shared<ZipArchive>(descriptor, source);
  const std::vector<std::string>& files = archive->files();
  if (files.empty()) {
    throw InputError(source + " is a zip archive without files.",
                     "Give a table with a row a sample.");
  }
  if (std::ranges::all_of(files, [](const std::string& file) { return file.ends_with(".npy"); })) {
    return read_npz(*archive, options);
  }

  const std::string save_again = "Save it from your spreadsheet as .xlsx or CSV.";
  if (archive->holds("xl/workbook.bin")) {
    throw InputError(source + " is a binary workbook (.xlsb), which is not read.", save_again);
  }
  if (archive->holds("mimetype") && archive->holds("content.xml")) {
    throw InputError(source + " is an OpenDocument file (.ods), which is not read.", save_again);
  }
  if (archive->holds("Index/Document.iwa")) {
    throw InputError(source + " is a file of Apple's Numbers, which is not read.", save_again);
  }
  if (const Workbook workbook = read_workbook(*archive); !workbook.sheets.empty()) {
    return read_xlsx(archive, workbook, options);
  }

  std::vector<std::string> shown;
  std::ranges::transform(files, std::back_inserter(shown), in_quotes);
  throw InputError(fmt::format("{} is a zip archive of {}, and neither .xlsx nor .npz.", source,
                               listed(shown, 6)),
                   files.size() == 1
                       ? "Unpack it with unzip, and give that file."
                       : "Unpack it with unzip, and give the file that holds the table.");
}

}  // namespace latentsweep::host
