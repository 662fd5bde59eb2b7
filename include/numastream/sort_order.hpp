#pragma once

#include <cstdint>

namespace numastream {

/// The direction of a sort. Equal elements keep their order, and NaN comes last, in both.
enum class sort_order : std::uint8_t { ascending, descending };
inline constexpr sort_order ascending = sort_order::ascending;
inline constexpr sort_order descending = sort_order::descending;

}  // namespace numastream
