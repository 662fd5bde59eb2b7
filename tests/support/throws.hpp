#pragma once

#include <gmock/gmock.h>

#include <string>

#include "numastream/error.hpp"

namespace support {

/// Matches a callable that throws a `numastream::error` whose message contains `text`.
inline auto fails_with(const std::string& text) {
  return testing::ThrowsMessage<numastream::error>(testing::HasSubstr(text));
}

}  // namespace support
