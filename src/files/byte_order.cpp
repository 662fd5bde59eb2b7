#include "files/byte_order.hpp"

#include <algorithm>
#include <cstring>

#include "base/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "files/byte_order.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace numastream::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// `size` is a power of two up to 16.
void reverse_groups(const std::uint8_t* in, std::size_t count, std::size_t size, std::uint8_t* out) {
  const hn::ScalableTag<std::uint8_t> d;
  const auto mirrored = hn::Xor(hn::Iota(d, 0), hn::Set(d, static_cast<std::uint8_t>(size - 1)));
  const auto sources = hn::And(mirrored, hn::Set(d, 15));
  std::size_t i = 0;
  for (; hn::Lanes(d) >= size && i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, in + i), sources), d, out + i);
  }
  std::memmove(out + i, in + i, count - i);
  for (; i < count; i += size) std::reverse(out + i, out + i + size);
}

}  // namespace numastream::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace numastream::detail {

HWY_EXPORT(reverse_groups);

bool needs_reversal(const std::string& path, element_type type, std::endian order) {
  if (order == std::endian::native || type.scalar_size == 1) return false;
  if (type.kind == element_kind::record) {
    throw file_error(path, {}, "a byte order applies to numbers and std::array of them, not to a " + type.name());
  }
  return true;
}

void reverse_scalars(element_type type, byte_span elements, std::byte* out) {
  const std::size_t size = type.kind == element_kind::complex ? type.scalar_size / 2 : type.scalar_size;
  HWY_DYNAMIC_DISPATCH(reverse_groups)
  (reinterpret_cast<const std::uint8_t*>(elements.data()), elements.size(), size, reinterpret_cast<std::uint8_t*>(out));
}

}  // namespace numastream::detail
#endif
