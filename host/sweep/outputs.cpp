#include "host/sweep/folder.hpp"

#include <system_error>

#include "host/report/figures.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

std::string checksum_of(const fs::path& path) {
  Checksum sum;
  read_file(path, [&sum](std::string_view piece) { sum.add(piece); });
  return sum.text();
}

}  // namespace

// Without checksums, as 0.1.0 left a folder, its plans show their specs, and names must do for the
// rest.
Outputs::Outputs(fs::path folder, const std::string& spec)
    : folder_(std::move(folder)), spec_checksum_(checksum(spec)) {
  if (std::error_code error; fs::exists(checksums_, error) || !has_store(folder_)) return;
  for (const std::string& id : plan_ids(folder_))
    earlier_.insert(checksum(read_plan(folder_, id).spec));
  for (const WrittenStudy& study : read_written_studies(folder_)) {
    for (const fs::path& file : files_of(study.name)) {
      if (file.filename() == kAnswerFile) continue;  // which 0.1.0 never wrote
      if (is_file(file) && unproven_.insert(file).second) earlier_.insert(checksum_of(file));
    }
  }
}

bool Outputs::is_the_users(const fs::path& path) const {
  if (!is_file(path)) return false;
  const std::string sum = checksum_of(path);
  return sum != spec_checksum_ && !earlier_.contains(sum) && !is_file(checksums_ / sum);
}

bool Outputs::write(const fs::path& path, const std::function<void(const ByteSink&)>& produce) {
  record_earlier();
  if (is_the_users(path)) return false;
  write_file(path, [&](const ByteSink& sink) {
    Checksum sum;
    produce([&](std::string_view piece) {
      sum.add(piece);
      sink(piece);
    });
    create_empty_file(checksums_ / sum.text());
  });
  return true;
}

void Outputs::remove(const fs::path& path) const {
  if (is_the_users(path)) return;
  std::error_code error;
  if (fs::remove(path, error); error) throw OutputError(path, error);
}

void Outputs::record_earlier() {
  std::error_code error;
  if (earlier_.empty() || fs::exists(checksums_, error)) return;
  for (const fs::path& file : unproven_) {
    write_file(folder_ / "store" / "earlier" / file.lexically_relative(folder_),
               [&file](const ByteSink& sink) { read_file(file, sink); });
  }
  create_folder_with(checksums_, earlier_);
}

std::vector<fs::path> Outputs::files_of(const std::string& study) const {
  std::vector<fs::path> files{folder_ / "report.html", folder_ / study / "trials.csv",
                              folder_ / study / "summary.csv", folder_ / study / kAnswerFile};
  for (const WrittenStudy& written : read_written_studies(folder_)) {
    if (written.name != study) continue;
    for (const std::string& table : written.tables)
      files.push_back(folder_ / study / (table + ".csv"));
    for (const std::string& figure : written.figures)
      files.push_back(folder_ / figure_path(study, figure));
  }
  return files;
}

}  // namespace latentsweep::host
