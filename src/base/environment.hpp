#pragma once

#include <cstdlib>

namespace numastream::detail {

/// Null if the variable is unset or empty.
inline const char* environment_variable(const char* name) noexcept {
  const char* const text = std::getenv(name);
  return text != nullptr && *text != '\0' ? text : nullptr;
}

}  // namespace numastream::detail
