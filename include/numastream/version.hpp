#pragma once

#include <string_view>

namespace numastream {

/// The version of the linked library, such as "0.1.0".
std::string_view version() noexcept;

}  // namespace numastream
