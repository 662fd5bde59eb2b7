#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace numastream::detail {

/// Cuts many middling arrays out of huge pages. From the heap, faulting them in would cost as much as filling them.
/// Workers share it. Memory goes back when all the arrays of a chunk have gone.
class overflow_arena {
 public:
  overflow_arena();
  overflow_arena(overflow_arena&& other) noexcept;
  overflow_arena& operator=(overflow_arena&&) = delete;
  ~overflow_arena();

  std::shared_ptr<void> allocate(std::size_t bytes, std::size_t alignment);

 private:
  struct state;
  std::unique_ptr<state> state_;
};

/// An array of fixed capacity in an arena.
template <class T>
class arena_array {
 public:
  arena_array(overflow_arena& arena, std::size_t capacity)
      : memory_(arena.allocate(capacity * sizeof(T), alignof(T))) {}
  arena_array(arena_array&& other) noexcept : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}
  arena_array& operator=(arena_array&&) = delete;
  ~arena_array() { std::destroy_n(data(), size_); }

  void push_back(T&& item) {
    ::new (static_cast<void*>(data() + size_)) T(std::move(item));
    ++size_;
  }
  [[nodiscard]] T* data() const noexcept { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
};

}  // namespace numastream::detail
