#pragma once

#include <bit>
#include <string>

#include "memory/file.hpp"
#include "numastream/detail/files/element_type.hpp"

namespace numastream::detail {

/// Whether elements need `reverse_scalars` to be in `order`. Throws for records, whose fields are not known.
bool needs_reversal(const std::string& path, element_type type, std::endian order);

/// Copies `elements` to `out`, which may be the same place, with the bytes of every number reversed.
void reverse_scalars(element_type type, byte_span elements, std::byte* out);

}  // namespace numastream::detail
