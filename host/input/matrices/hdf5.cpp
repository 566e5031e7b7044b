#include "host/input/matrices/hdf5.hpp"

#include <fmt/format.h>
#include <hdf5.h>

#include <cstring>
#include <mutex>

#include "host/input/matrices/matrix_file.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr Index kCellsAtOnce = Index{1} << 20;
constexpr std::size_t kLongestFixedText = 4096;
constexpr Index kMostHdf5Expansion = 2000;  // deflate's own limit is 1,032
constexpr Index kFreeHdf5Bytes = Index{64} << 20;

// Takes the library for this thread, and keeps it from printing.
class Hdf5Turn {
 public:
  Hdf5Turn() {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &context_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  Hdf5Turn(const Hdf5Turn&) = delete;
  Hdf5Turn& operator=(const Hdf5Turn&) = delete;
  ~Hdf5Turn() { H5Eset_auto2(H5E_DEFAULT, printer_, context_); }

 private:
  static inline std::recursive_mutex mutex;

  std::scoped_lock<std::recursive_mutex> lock_{mutex};
  H5E_auto2_t printer_ = nullptr;
  void* context_ = nullptr;
};

}  // namespace

// Owns an identifier of any kind. One that failed is negative, and every call then fails on it.
class Hdf5Id {
 public:
  explicit Hdf5Id(hid_t id) : id_(id) {}
  Hdf5Id(const Hdf5Id&) = delete;
  Hdf5Id& operator=(const Hdf5Id&) = delete;
  ~Hdf5Id() {
    const Hdf5Turn turn;
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

namespace {

template <class Number>
hid_t native_type() {
  if (std::is_same_v<Number, double>) return H5T_NATIVE_DOUBLE;
  return std::is_same_v<Number, Index> ? H5T_NATIVE_INT64 : H5T_NATIVE_INT32;
}

// `read(type, into)` fetches `count` texts that are stored as `stored`.
std::vector<std::string> read_texts(hid_t stored, Index count,
                                    const std::function<void(hid_t, void*)>& read) {
  const Hdf5Id type(H5Tcopy(stored));
  std::vector<std::string> texts;
  if (H5Tis_variable_str(stored) > 0) {
    std::vector<char*> cells(count);
    read(type, static_cast<void*>(cells.data()));
    for (char* cell : cells) {
      texts.emplace_back(cell == nullptr ? "" : cell);
      H5free_memory(cell);
    }
    return texts;
  }
  const std::size_t width = std::min(H5Tget_size(stored), kLongestFixedText) + 1;
  H5Tset_size(type, width);
  H5Tset_strpad(type, H5T_STR_NULLTERM);
  std::string cells(count * width, '\0');
  read(type, cells.data());
  for (Index i = 0; i < count; ++i) texts.emplace_back(&cells[i * width]);
  return texts;
}

// The number of its values, or 0 where it is absent, of another class or of no sensible size.
Index attribute_size(hid_t attribute, H5T_class_t wanted) {
  const Index count = H5Sget_simple_extent_npoints(Hdf5Id(H5Aget_space(attribute)));
  return H5Tget_class(Hdf5Id(H5Aget_type(attribute))) == wanted && count > 0 && count < 1 << 16
             ? count
             : 0;
}

}  // namespace

Hdf5Node::Hdf5Node(std::shared_ptr<const Hdf5Id> handle, std::string source, std::string path)
    : handle_(std::move(handle)), source_(std::move(source)), path_(std::move(path)) {
  if (*handle_ < 0) refuse("cannot be opened");
}

Hdf5Node Hdf5Node::root_of(const std::string& path) {
  const Hdf5Turn turn;
  const Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(access, false, true);  // many shared file systems have no locks
  const Hdf5Id file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
  if (file < 0) {
    throw InputError(path + " is an HDF5 file that is damaged, cut short or still being written.",
                     "Write or download it again.");
  }
  return {std::make_shared<Hdf5Id>(H5Oopen(file, "/", H5P_DEFAULT)), path, ""};
}

void Hdf5Node::refuse(const std::string& fault) const {
  throw InputError(fmt::format("{} is damaged, or of a layout that is not read: {} {}.", source_,
                               path_.empty() ? "it" : in_quotes(path_), fault),
                   "Write it again, with anndata or Cell Ranger, or download it again.");
}

bool Hdf5Node::is_group() const {
  const Hdf5Turn turn;
  return H5Iget_type(*handle_) == H5I_GROUP;
}

bool Hdf5Node::has(const std::string& name) const {
  const Hdf5Turn turn;
  return is_group() && H5Lexists(*handle_, name.c_str(), H5P_DEFAULT) > 0;
}

Hdf5Node Hdf5Node::operator[](const std::string& name) const {
  const Hdf5Turn turn;
  const Hdf5Id access(H5Pcreate(H5P_LINK_ACCESS));
  H5Pset_elink_cb(
      access, [](auto...) -> herr_t { return -1; }, nullptr);
  const hid_t id = H5Oopen(*handle_, name.c_str(), access);
  return {std::make_shared<Hdf5Id>(id), source_, path_.empty() ? name : path_ + '/' + name};
}

std::vector<std::string> Hdf5Node::members() const {
  const Hdf5Turn turn;
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  if (H5Literate(*handle_, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names) < 0)
    refuse("cannot be listed");
  return names;
}

std::vector<std::string> Hdf5Node::text_attribute(const char* name) const {
  const Hdf5Turn turn;
  const Hdf5Id attribute(H5Aopen(*handle_, name, H5P_DEFAULT));
  const Index count = attribute_size(attribute, H5T_STRING);
  if (count == 0) return {};
  return read_texts(Hdf5Id(H5Aget_type(attribute)), count, [&](hid_t type, void* into) {
    if (H5Aread(attribute, type, into) < 0) refuse(fmt::format("has an unreadable {}", name));
  });
}

std::vector<Index> Hdf5Node::whole_attribute(const char* name) const {
  const Hdf5Turn turn;
  const Hdf5Id attribute(H5Aopen(*handle_, name, H5P_DEFAULT));
  std::vector<Index> values(attribute_size(attribute, H5T_INTEGER));
  if (!values.empty() && H5Aread(attribute, H5T_NATIVE_INT64, values.data()) < 0) values.clear();
  return values;
}

std::optional<Hdf5Node> Hdf5Node::referred_to_by(const char* attribute) const {
  const Hdf5Turn turn;
  const Hdf5Id opened(H5Aopen(*handle_, attribute, H5P_DEFAULT));
  hobj_ref_t reference = 0;
  if (attribute_size(opened, H5T_REFERENCE) != 1 ||
      H5Aread(opened, H5T_STD_REF_OBJ, &reference) < 0)
    return std::nullopt;
  return Hdf5Node(
      std::make_shared<Hdf5Id>(H5Rdereference2(*handle_, H5P_DEFAULT, H5R_OBJECT, &reference)),
      source_, path_ + '/' + attribute);
}

std::vector<Index> Hdf5Node::shape() const {
  const Hdf5Turn turn;
  hsize_t extents[H5S_MAX_RANK] = {};
  const int rank = H5Sget_simple_extent_dims(Hdf5Id(H5Dget_space(*handle_)), extents, nullptr);
  if (rank < 1 || rank > 2 || std::ranges::max(extents) > hsize_t{1} << 40)
    refuse("is no list or table");
  return {extents, extents + rank};
}

std::vector<std::string> Hdf5Node::fields() const {
  const Hdf5Turn turn;
  const Hdf5Id type(H5Dget_type(*handle_));
  std::vector<std::string> names;
  for (int k = 0; H5Tget_class(type) == H5T_COMPOUND && k < H5Tget_nmembers(type); ++k) {
    const std::unique_ptr<char, decltype(&H5free_memory)> name(H5Tget_member_name(type, k),
                                                               H5free_memory);
    names.emplace_back(name ? name.get() : "");
  }
  return names;
}

void Hdf5Node::check_readable(Index length) const {
  const Hdf5Turn turn;
  const std::vector<Index> extents = shape();
  if (extents[0] != length)
    refuse(fmt::format("has {} entries where {} belong", extents[0], length));
  const Hdf5Id creation(H5Dget_create_plist(*handle_));
  if (H5Pget_external_count(creation) != 0 || H5Pget_layout(creation) == H5D_VIRTUAL)
    refuse("lies in other files");
  for (int k = 0; k < H5Pget_nfilters(creation); ++k) {
    char name[64] = {};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, k, nullptr, nullptr, nullptr, sizeof name, name, nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    throw InputError(fmt::format("{} is compressed with {}, which the HDF5 library lacks.", source_,
                                 in_quotes(name)),
                     "In Python, save it again by write_h5ad(path, compression=\"gzip\"), or give "
                     "the AnnData itself to latentsweep.noise_sweep.");
  }
  const double bytes = static_cast<double>(length) * (extents.size() == 2 ? extents[1] : 1) *
                       H5Tget_size(Hdf5Id(H5Dget_type(*handle_)));
  if (bytes > kFreeHdf5Bytes &&
      bytes > kMostHdf5Expansion * static_cast<double>(H5Dget_storage_size(*handle_)))
    refuse("claims far more values than the file holds");
}

void Hdf5Node::read_rows(Index first, Index count, std::int64_t type, void* into) const {
  if (count == 0) return;
  kernels::stop_if_cancelled();
  const Hdf5Turn turn;
  const std::vector<Index> extents = shape();
  const hsize_t start[] = {static_cast<hsize_t>(first), 0};
  const hsize_t size[] = {static_cast<hsize_t>(count), static_cast<hsize_t>(extents.back())};
  const Hdf5Id from(H5Dget_space(*handle_));
  const Hdf5Id to(H5Screate_simple(static_cast<int>(extents.size()), size, nullptr));
  if (H5Sselect_hyperslab(from, H5S_SELECT_SET, start, nullptr, size, nullptr) < 0 ||
      H5Dread(*handle_, type, to, from, H5P_DEFAULT, into) < 0)
    refuse("cannot be read");
}

template <class Number>
std::vector<Number> Hdf5Node::numbers(Index length) const {
  const Hdf5Turn turn;
  if (shape().size() != 1) refuse("is no list");
  check_readable(length);
  std::vector<Number> values(length);
  for (Index first = 0; first < length; first += kCellsAtOnce)
    read_rows(first, std::min(kCellsAtOnce, length - first), native_type<Number>(), &values[first]);
  return values;
}
template std::vector<Index> Hdf5Node::numbers(Index length) const;
template std::vector<double> Hdf5Node::numbers(Index length) const;

Column Hdf5Node::column(Index length, const std::string& field) const {
  const Hdf5Turn turn;
  if (shape().size() != 1) refuse("is no list");
  check_readable(length);
  const Hdf5Id whole(H5Dget_type(*handle_));
  const Hdf5Id stored(field.empty()
                          ? H5Tcopy(whole)
                          : H5Tget_member_type(whole, H5Tget_member_index(whole, field.c_str())));
  const auto read = [&](hid_t type, void* into) {
    if (field.empty()) return read_rows(0, length, type, into);
    const Hdf5Id record(H5Tcreate(H5T_COMPOUND, H5Tget_size(type)));
    H5Tinsert(record, field.c_str(), 0, type);
    read_rows(0, length, record, into);
  };
  if (H5Tget_class(stored) == H5T_STRING) return {field, {}, read_texts(stored, length, read)};
  Column cells{field, std::vector<double>(length)};
  read(H5T_NATIVE_DOUBLE, cells.numbers.data());
  if (H5Tget_class(stored) != H5T_ENUM) return cells;
  for (const double flag : std::exchange(cells.numbers, {}))
    cells.texts.emplace_back(flag != 0 ? "True" : "False");
  return cells;
}

engine::SparseMatrix Hdf5Node::dense_rows() const {
  const Hdf5Turn turn;
  const std::vector<Index> extents = shape();
  const Index rows = extents[0];
  check_readable(rows);
  engine::SparseMatrix x{extents.at(1)};
  // Whole chunks at a time, or each would be unpacked again for every few rows.
  hsize_t chunk[2] = {1, 1};
  H5Pget_chunk(Hdf5Id(H5Dget_create_plist(*handle_)), 2, chunk);
  const Index step =
      std::min(rows, round_up(divide_up(kCellsAtOnce, x.columns), std::max<Index>(chunk[0], 1)));
  std::vector<double> block(step * x.columns);
  for (Index first = 0; first < rows; first += step) {
    const Index count = std::min(step, rows - first);
    read_rows(first, count, H5T_NATIVE_DOUBLE, block.data());
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < x.columns; ++j) {
        if (block[i * x.columns + j] != 0) x.add(j, block[i * x.columns + j]);
      }
      x.end_row();
    }
  }
  return x;
}

Index Hdf5Node::stored_cells() const {
  return (*this)["data"].shape()[0];
}

engine::SparseMatrix Hdf5Node::compressed_rows(Index rows, Index columns) const {
  const Index stored = stored_cells();
  engine::SparseMatrix x{columns, (*this)["indptr"].numbers<Index>(rows + 1),
                         (*this)["indices"].numbers<std::int32_t>(stored),
                         (*this)["data"].numbers<double>(stored)};
  check_layout(x, rows, source_);
  return x;
}

}  // namespace latentsweep::host
