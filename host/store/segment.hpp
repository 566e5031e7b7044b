// A segment: the trials that one process finished within a second, in one file that never changes.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "host/store/plan.hpp"

namespace latentsweep::host {

// Uncompressed zip archives, the container of the store's segments.
using Entries = std::map<std::string, std::string>;  // contents by name, in the archive's order

std::string zipped(const Entries& entries);

// An archive whose first entry is large, and is read in place.
struct OpenArchive {
  Index first_offset = 0;  // in the file
  Index first_size = 0;
  Entries others;
};

// Throws Malformed, and InputError where the file cannot be read.
OpenArchive open_archive(const std::filesystem::path& path);

// Who made a segment.
struct Provenance {
  std::string version;
  std::string build;
  std::string sweep;
  Index attempt = 0;
  Index shard = 0;
  Index shards = 1;
};

// What some of a segment's trials have in common.
struct Origin {
  std::string key;  // of their grid point
  std::string data_hash;
  std::uint64_t seed = 0;
  std::string device;

  bool operator==(const Origin&) const = default;
};

class Segment {
 public:
  enum class Check { index, every_byte };

  struct Row {
    Index trial = 0;
    std::size_t origin = 0;
    std::size_t layout = 0;
    engine::TrialStatus status = engine::TrialStatus::ok;
    std::string message;
    double seconds = 0;
    std::size_t first_score = 0;  // these two are worked out on reading
    Index first_byte = 0;         // of its arrays
  };

  // Throws InputError.
  static std::shared_ptr<const Segment> read(const std::filesystem::path& path, Check check);
  void check_every_byte() const;

  std::string name() const { return path_.filename(); }
  const Provenance& provenance() const { return provenance_; }
  const std::vector<Row>& rows() const { return rows_; }
  const Origin& origin(const Row& row) const { return origins_[row.origin]; }

  std::map<std::string, double> scores(const Row& row) const;
  // Their values stay on disk until they are read, which throws InputError.
  engine::Arrays arrays(const Row& row) const;

 private:
  friend class SegmentDraft;

  struct ArrayLayout {
    std::string name;
    bool wide = false;  // float64
    std::vector<Index> shape;

    bool operator==(const ArrayLayout&) const = default;
    Index size() const;
    Index bytes() const { return size() * (wide ? 8 : 4); }
  };

  // Names and shapes are written once for all the trials that share them.
  struct Layout {
    std::vector<std::string> scores;
    std::vector<ArrayLayout> arrays;

    bool operator==(const Layout&) const = default;
  };

  std::string index_text() const;
  void parse_index(const std::string& text, Index array_bytes);

  std::filesystem::path path_;
  Index arrays_offset_ = 0;
  Provenance provenance_;
  std::vector<Origin> origins_;
  std::vector<Layout> layouts_;
  std::vector<Row> rows_;
  std::vector<double> scores_;
};

class SegmentDraft {
 public:
  void add(const Origin& origin, const engine::Trial& trial);

  bool empty() const { return segment_.rows_.empty(); }
  bool full() const;

  // Into `folder`, the one that holds the segments. Throws OutputError.
  std::shared_ptr<const Segment> write(const std::filesystem::path& folder,
                                       const Provenance& provenance) &&;

 private:
  Segment segment_;
  std::string arrays_;
};

}  // namespace latentsweep::host
