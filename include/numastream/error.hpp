#pragma once

#include <stdexcept>

namespace numastream {

/// The base of every error that the library throws. Exceptions from callbacks pass through unchanged.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace numastream
