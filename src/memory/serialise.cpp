#include "numastream/detail/memory/serialise.hpp"

#include <bit>
#include <cstring>
#include <new>

#include "numastream/detail/memory/budget.hpp"
#include "numastream/error.hpp"

namespace numastream::detail {
namespace {

constexpr std::string_view hook =
    "`template <class Archive> void serialize(Archive& archive) { archive(first_field, second_field); }`";

}  // namespace

void bytes::grow(std::size_t least) {
  const std::size_t capacity = std::max({least, 2 * held_.capacity, std::size_t{64}});
  void* const data = std::realloc(held_.data, capacity);
  if (data == nullptr) throw std::bad_alloc();
  held_.data = static_cast<std::byte*>(data);
  held_.capacity = capacity;
}

void throw_read_past_end() {
  throw error("a value read more bytes than were written: `serialize` must name the same fields to save and to load");
}

void throw_cannot_spill(std::string_view type, std::string_view stage, std::size_t budget) {
  throw error(
      std::string(stage) + " needs more than its memory budget of " + format_memory(budget) + ", and `" +
      std::string(type) +
      "` cannot be written to disk. Make it a struct of numbers, strings and containers with public fields, or give "
      "it a default constructor and " +
      std::string(hook) + ", or raise the budget with NUMASTREAM_MEMORY or the executor's `memory` option");
}

void throw_cannot_write_field(std::string_view type) {
  throw error("a `serialize` function names a field of type `" + std::string(type) +
              "`, which cannot be written. Give that type a default constructor and " + std::string(hook));
}

void throw_points_into_itself(std::string_view type) {
  throw error("a `" + std::string(type) +
              "` holds a pointer or a view into its own data, so it cannot be written to disk and read back. Keep an "
              "offset instead, or raise the budget with NUMASTREAM_MEMORY or the executor's `memory` option");
}

void named_bytes::add(const void* field, std::size_t size, std::size_t alignment) noexcept {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(field) - reinterpret_cast<std::uintptr_t>(object_);
  if (offset < marks_.size() && size <= marks_.size() - offset) {
    std::ranges::fill(marks_.subspan(offset, size), static_cast<std::uint8_t>(std::bit_width(alignment)));
  } else if (size > 0) {
    trust();  // It converts its fields or follows a pointer, so what it leaves out does not show.
  }
}

void named_bytes::put_gaps(bytes& out, std::size_t object_alignment, std::string_view type) const {
  const auto is_named = [](std::uint8_t mark) { return mark != 0; };
  for (auto end = marks_.begin(); !trusted_;) {
    const auto start = std::find_if_not(end, marks_.end(), is_named);
    if (start == marks_.end()) break;
    end = std::find_if(start, marks_.end(), is_named);
    const auto offset = static_cast<std::size_t>(start - marks_.begin());
    const auto size = static_cast<std::size_t>(end - start);
    if (size < sizeof(void*)) {
      put_sized(out, {object_ + offset, size});
      put_size(out, offset);
    } else if (size >= (end == marks_.end() ? object_alignment : std::size_t{1} << (*end - 1U))) {
      throw error("the `serialize` function of `" + std::string(type) + "` leaves out the field at byte " +
                  std::to_string(offset) +
                  ", which would be lost. Name it there, or, if it is not needed, declare "
                  "`template <> inline constexpr bool numastream::partial_serialize<T> = true;`");
    }
  }
  put_size(out, 0);
}

void named_bytes::take_gaps(std::span<const std::byte>& in, void* object) {
  for (std::span<const std::byte> gap; !(gap = take_sized(in)).empty();) {
    std::memcpy(static_cast<std::byte*>(object) + take_size(in), gap.data(), gap.size());
  }
}

}  // namespace numastream::detail
