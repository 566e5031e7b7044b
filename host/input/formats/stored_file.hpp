// The bytes of a file as they are stored.
#pragma once

#include <string>

#include "host/input/formats/bytes.hpp"
#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

// What cannot be read twice, such as a pipe, is first copied to a temporary file without a name.
class StoredFile final : public Bytes {
 public:
  // `-` is standard input. Messages call the file `source`.
  StoredFile(const std::string& path, std::string source);

  std::size_t read(std::span<char> into) override;
  void rewind() override { offset_ = 0; }
  double fraction_read() const override;

  // Of a file that can seek. It is closed with this object.
  int descriptor() const { return file_.number; }

 private:
  struct Descriptor {
    Descriptor() = default;
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    int number = -1;
  };

  void spool();

  std::string source_;
  Descriptor file_;
  Index size_ = 0;
  Index offset_ = 0;
};

}  // namespace latentsweep::host
