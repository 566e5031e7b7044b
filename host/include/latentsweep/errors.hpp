// What the library throws. It never prints or exits.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

#define LATENTSWEEP_API __attribute__((visibility("default")))

namespace latentsweep {

// The text is the command line's: the fault, and on a second line the remedy.
class LATENTSWEEP_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A bad option, array, file or store. Nothing was trained or written.
class LATENTSWEEP_API InputError : public Error {
 public:
  using Error::Error;
  InputError(const std::string& fault, const std::string& remedy)
      : Error(fault + "\n  " + remedy), fault_size_(fault.size()) {}

  // The place, the value, and what is wrong with it.
  std::string fault() const { return std::string(what()).substr(0, fault_size_); }
  std::string remedy() const {
    return fault_size_ == std::string::npos ? "" : what() + fault_size_ + 3;
  }

 private:
  std::size_t fault_size_ = std::string::npos;
};

// An option that does not exist.
class LATENTSWEEP_API UnknownOption : public InputError {
 public:
  using InputError::InputError;
};

// A GPU that was asked for is not usable.
class LATENTSWEEP_API DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace latentsweep
