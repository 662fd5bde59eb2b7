#include "numastream/detail/pipeline/stream_access.hpp"

#include "numastream/error.hpp"

namespace numastream::detail {

void throw_stream_used() {
  throw error(
      "this stream has been used already: each stage or terminal uses one up, so build it again or copy it first");
}

}  // namespace numastream::detail
