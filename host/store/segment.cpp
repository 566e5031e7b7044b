#include "host/store/segment.hpp"

#include "host/store/json.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;
using engine::TrialStatus;

// A segment is built in memory, and closes on passing either of these.
constexpr std::size_t kSegmentBytes = std::size_t{1} << 20U;
constexpr std::size_t kSegmentTrials = 2000;

// In this order, so that the arrays come first.
constexpr const char* kArraysEntry = "arrays.bin";
constexpr const char* kIndexEntry = "index.json";
constexpr const char* kScoresEntry = "scores.bin";

constexpr const char* kIfSegmentIsLost =
    "remove it: the sweep's command then computes its trials again";

// Searches from the end, since neighbours are mostly alike.
template <class T>
std::size_t intern(const T& item, std::vector<T>& items) {
  const auto found = std::find(items.rbegin(), items.rend(), item);
  if (found != items.rend()) return items.rend() - found - 1;
  items.push_back(item);
  return items.size() - 1;
}

TrialStatus status_named(const std::string& name) {
  for (const auto status : {TrialStatus::ok, TrialStatus::not_converged, TrialStatus::failed}) {
    if (status_name(status) == name) return status;
  }
  throw Malformed("a trial has an unknown status");
}

}  // namespace

void fields(auto field, Origin& origin) {
  field("key", origin.key);
  field("data_hash", origin.data_hash);
  field("seed", origin.seed);
  field("device", origin.device);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Provenance, version, build, sweep, attempt, shard, shards)

Index Segment::ArrayLayout::size() const {
  Index size = 1;
  for (const Index extent : shape) {
    if (extent < 0 || (extent > 0 && size > (Index{1} << 48) / extent)) {
      throw Malformed("an array has no valid shape");
    }
    size *= extent;
  }
  return size;
}

std::shared_ptr<const Segment> Segment::read(const fs::path& path, Check check) {
  auto segment = std::make_shared<Segment>();
  segment->path_ = path;
  blaming(path, kIfSegmentIsLost, [&] {
    OpenArchive archive = open_archive(path);
    segment->arrays_offset_ = archive.first_offset;
    const std::string& scores = archive.others[kScoresEntry];
    segment->scores_.resize(scores.size() / sizeof(double));
    std::copy_n(scores.data(), bytes_of(segment->scores_).size(),
                reinterpret_cast<char*>(segment->scores_.data()));
    segment->parse_index(archive.others[kIndexEntry], archive.first_size);
  });
  if (check == Check::every_byte) segment->check_every_byte();
  return segment;
}

void Segment::check_every_byte() const {
  Checksum sum;
  read_file(path_, [&sum](std::string_view piece) { sum.add(piece); });
  if (sum.text() != path_.stem())
    throw damaged(path_, "it does not match its checksum", kIfSegmentIsLost);
}

std::map<std::string, double> Segment::scores(const Row& row) const {
  std::map<std::string, double> scores;
  std::size_t next = row.first_score;
  for (const std::string& name : layouts_[row.layout].scores) {
    scores.emplace_hint(scores.end(), name, scores_[next++]);
  }
  return scores;
}

engine::Arrays Segment::arrays(const Row& row) const {
  engine::Arrays arrays;
  const auto path = std::make_shared<const std::string>(path_.native());
  Index offset = arrays_offset_ + row.first_byte;
  for (const ArrayLayout& layout : layouts_[row.layout].arrays) {
    engine::Array& array = arrays.emplace_hint(arrays.end(), layout.name, engine::Array())->second;
    array.shape = layout.shape;
    if (layout.wide) array.values = std::vector<double>();
    array.fetch = [path, offset, size = layout.size(), wide = layout.wide] {
      const auto read = [&](auto values) -> engine::Array::Values {
        if (FileAtRandom(*path).read(offset, std::as_writable_bytes(std::span(values))))
          return values;
        throw damaged(*path, "it is cut short", kIfSegmentIsLost);
      };
      return wide ? read(std::vector<double>(size)) : read(std::vector<float>(size));
    };
    offset += layout.bytes();
  }
  return arrays;
}

std::string Segment::index_text() const {
  Json json = provenance_;
  json["format"] = kStoreFormat;
  json["origins"] = encoded(origins_);
  for (const Layout& layout : layouts_) {
    Json arrays = Json::array();
    for (const ArrayLayout& array : layout.arrays) {
      arrays.push_back(
          {{"name", array.name}, {"type", array.wide ? "<f8" : "<f4"}, {"shape", array.shape}});
    }
    json["layouts"].push_back({{"scores", layout.scores}, {"arrays", std::move(arrays)}});
  }
  Json& trials = json["trials"];
  for (const Row& row : rows_) {
    trials.push_back(Json::array({row.origin, row.trial, row.layout, status_name(row.status),
                                  encoded(row.message), row.seconds}));
  }
  return json.dump();
}

void Segment::parse_index(const std::string& text, Index array_bytes) {
  const Json json = Json::parse(text);
  check_format(json, path_);
  provenance_ = json.get<Provenance>();
  decode(json.at("origins"), origins_);
  for (const Json& item : json.at("layouts")) {
    Layout& layout =
        layouts_.emplace_back(Layout{decoded<std::vector<std::string>>(item.at("scores")), {}});
    for (const Json& array : item.at("arrays")) {
      layout.arrays.push_back({array.at("name"), array.at("type") == "<f8",
                               array.at("shape").get<std::vector<Index>>()});
    }
  }
  std::size_t scores = 0;
  Index bytes = 0;
  rows_.reserve(json.at("trials").size());
  for (const Json& item : json.at("trials")) {
    const Row& row =
        rows_.emplace_back(Row{item.at(1), item.at(0), item.at(2), status_named(item.at(3)),
                               decoded<std::string>(item.at(4)), item.at(5), scores, bytes});
    if (row.origin >= origins_.size() || row.layout >= layouts_.size() || bytes > array_bytes) {
      throw Malformed("its index is out of order");
    }
    scores += layouts_[row.layout].scores.size();
    for (const ArrayLayout& array : layouts_[row.layout].arrays) bytes += array.bytes();
  }
  if (scores != scores_.size() || bytes != array_bytes) {
    throw Malformed("its numbers do not match its index");
  }
}

void SegmentDraft::add(const Origin& origin, const engine::Trial& trial) {
  Segment::Layout layout;
  for (const auto& [name, value] : trial.scores) {
    layout.scores.push_back(name);
    segment_.scores_.push_back(value);
  }
  for (const auto& [name, array] : trial.kept) {
    layout.arrays.push_back(
        {name, std::holds_alternative<std::vector<double>>(array.values), array.shape});
    const std::string_view bytes =
        std::visit([](const auto& values) { return bytes_of(values); }, array.values);
    if (std::ssize(bytes) != layout.arrays.back().bytes()) {
      throw std::logic_error(fmt::format("the array {} does not match its shape", name));
    }
    arrays_ += bytes;
  }
  segment_.rows_.push_back({trial.id.trial, intern(origin, segment_.origins_),
                            intern(layout, segment_.layouts_), trial.status, trial.message,
                            trial.seconds});
}

bool SegmentDraft::full() const {
  return arrays_.size() >= kSegmentBytes || segment_.rows_.size() >= kSegmentTrials;
}

std::shared_ptr<const Segment> SegmentDraft::write(const fs::path& folder,
                                                   const Provenance& provenance) && {
  segment_.provenance_ = provenance;
  Entries entries = {{kIndexEntry, segment_.index_text()},
                     {kScoresEntry, std::string(bytes_of(segment_.scores_))}};
  entries[kArraysEntry] = std::move(arrays_);
  const std::string bytes = zipped(entries);
  const fs::path path = folder / (checksum(bytes) + ".zip");
  write_file(path, bytes);
  return Segment::read(path, Segment::Check::index);
}

}  // namespace latentsweep::host
