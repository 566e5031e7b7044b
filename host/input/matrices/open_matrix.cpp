// Tells these formats from others, by a file's first bytes.
#include <filesystem>

#include "host/input/formats/readers.hpp"
#include "host/input/matrices/hdf5.hpp"
#include "host/input/matrices/matrix_file.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {

std::optional<MatrixFile> open_matrix_file(const MatrixRequest& request) {
  std::error_code error;
  if (request.path == "-") return std::nullopt;
  if (std::filesystem::is_directory(request.path, error)) return open_tenx_folder(request);
  if (!std::filesystem::is_regular_file(request.path, error)) return std::nullopt;

  const std::unique_ptr<Bytes> bytes = open_unpacked(request.path);
  const std::string head = head_of(*bytes);
  if (lower_case(head).starts_with("%%matrixmarket")) return open_matrix_market(request);
  if (!head.starts_with("\x89HDF\r\n\x1A\n") || bytes->descriptor() < 0) return std::nullopt;
  const Hdf5Node root = Hdf5Node::root_of(request.path);
  if (root.has("obs") && root.has("var")) return open_anndata(root, request);
  return open_tenx_hdf5(root, request);
}

}  // namespace latentsweep::host
