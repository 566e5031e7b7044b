// What the header of a `.npy` file says of its array (`numpy.lib.format`).
#pragma once

#include <vector>

#include "host/input/formats/bytes.hpp"

namespace latentsweep::host {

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

}  // namespace latentsweep::host
