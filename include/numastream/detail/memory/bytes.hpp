#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <span>
#include <utility>

namespace numastream::detail {

/// A growable buffer that, unlike a `std::vector`, does not fill what it grows by.
class bytes {
 public:
  bytes() noexcept = default;
  bytes(bytes&& other) noexcept : held_(std::exchange(other.held_, {})) {}
  bytes& operator=(bytes&& other) noexcept {
    std::swap(held_, other.held_);
    return *this;
  }
  ~bytes() { std::free(held_.data); }

  [[nodiscard]] std::byte* data() const noexcept { return held_.data; }
  [[nodiscard]] std::byte* begin() const noexcept { return held_.data; }
  [[nodiscard]] std::byte* end() const noexcept { return held_.data + held_.size; }
  [[nodiscard]] std::size_t size() const noexcept { return held_.size; }
  [[nodiscard]] std::size_t capacity() const noexcept { return held_.capacity; }
  [[nodiscard]] bool empty() const noexcept { return held_.size == 0; }

  void clear() noexcept { held_.size = 0; }
  void resize(std::size_t size) {
    if (size > held_.capacity) grow(size);
    held_.size = size;
  }
  void append(const void* from, std::size_t count) {
    if (count == 0) return;
    resize(size() + count);
    std::memcpy(end() - count, from, count);
  }

 private:
  void grow(std::size_t least);

  struct allocation {
    std::byte* data = nullptr;
    std::size_t size = 0;
    std::size_t capacity = 0;
  };
  allocation held_;
};

[[noreturn]] void throw_read_past_end();

/// Copies the first `count` bytes of `in`, and drops them from it.
inline void consume(std::span<const std::byte>& in, void* to, std::size_t count) {
  if (count > in.size()) throw_read_past_end();
  if (count > 0) std::memcpy(to, in.data(), count);
  in = in.subspan(count);
}

}  // namespace numastream::detail
