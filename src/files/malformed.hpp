#pragma once

#include "numastream/error.hpp"

namespace numastream::detail {

/// Thrown by decoders, which see only bytes. The reader that called them adds the path and the offset.
class malformed : public error {
 public:
  using error::error;
};

}  // namespace numastream::detail
