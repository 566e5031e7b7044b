// A file's bytes, a piece at a time.
#pragma once

#include <memory>
#include <span>
#include <string>

namespace latentsweep::host {

// Every call throws InputError, naming the file.
class Bytes {
 public:
  virtual ~Bytes() = default;

  // Fills `into`, except at the end. Returns how many bytes it wrote.
  virtual std::size_t read(std::span<char> into) = 0;

  virtual void rewind() = 0;

  // How much of the stored file has been read, from 0 to 1.
  virtual double fraction_read() const = 0;

  // What it unpacked or decoded so far, for `inspect`: `gzip, UTF-16`. Empty for plain bytes.
  virtual std::string description() const { return {}; }
};

}  // namespace latentsweep::host
