#include "numastream/spill/serialise.hpp"

#include <new>

#include "numastream/error.hpp"
#include "numastream/spill/budget.hpp"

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
  throw error(std::string(stage) + " needs more than its memory budget of " + format_memory(budget) + ", and `" +
              std::string(type) + "` cannot be written to disk. Give your type a default constructor and " +
              std::string(hook) + ", or raise the budget with NUMASTREAM_MEMORY or the executor's `memory` option");
}

void throw_cannot_write_field(std::string_view type) {
  throw error("a `serialize` function names a field of type `" + std::string(type) +
              "`, which cannot be written. Give that type a default constructor and " + std::string(hook));
}

}  // namespace numastream::detail
