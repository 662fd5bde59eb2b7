#include "numastream/collectors/overflow_arena.hpp"

#include <algorithm>
#include <mutex>

#include "numastream/machine/placed_memory.hpp"

namespace numastream::detail {

struct overflow_arena::state {
  std::mutex mutex;
  std::shared_ptr<void> chunk;
  void* next = nullptr;
  std::size_t room = 0;
  std::size_t total = 0;
};

overflow_arena::overflow_arena() : state_(std::make_unique<state>()) {}
overflow_arena::overflow_arena(overflow_arena&& other) noexcept = default;
overflow_arena::~overflow_arena() = default;

std::shared_ptr<void> overflow_arena::allocate(std::size_t bytes, std::size_t alignment) {
  state& arena = *state_;
  const std::scoped_lock lock(arena.mutex);
  if (std::align(alignment, bytes, arena.next, arena.room) == nullptr) {
    const std::size_t size = std::max(bytes + alignment, std::min(arena.total, std::size_t{32} << 20U));
    arena.chunk.reset(::operator new(size), [](void* chunk) { ::operator delete(chunk); });
    advise_huge_pages(arena.chunk.get(), size);
    arena.next = arena.chunk.get();
    arena.room = size;
    arena.total += size;
    std::align(alignment, bytes, arena.next, arena.room);
  }
  arena.room -= bytes;
  return {arena.chunk, std::exchange(arena.next, static_cast<std::byte*>(arena.next) + bytes)};
}

}  // namespace numastream::detail
