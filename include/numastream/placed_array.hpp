#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <utility>

#include "numastream/detail/machine/placed_memory.hpp"

namespace numastream {

/// A fixed-size, move-only array whose pages lie on chosen nodes. `stream::to_array` makes one.
template <std::destructible T>
class placed_array {
 public:
  using value_type = T;
  using size_type = std::size_t;
  using iterator = T*;
  using const_iterator = const T*;

  placed_array() noexcept = default;
  /// Takes over `size` elements that were constructed in `memory`.
  placed_array(detail::placed_memory memory, std::size_t size) noexcept : memory_(std::move(memory)), size_(size) {}

  placed_array(placed_array&& other) noexcept
      : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}
  placed_array& operator=(placed_array&& other) noexcept {
    placed_array taken(std::move(other));
    std::swap(memory_, taken.memory_);
    std::swap(size_, taken.size_);
    return *this;
  }
  ~placed_array() { std::destroy_n(data(), size_); }

  [[nodiscard]] T* data() noexcept { return static_cast<T*>(memory_.data()); }
  [[nodiscard]] const T* data() const noexcept { return static_cast<const T*>(memory_.data()); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  [[nodiscard]] T* begin() noexcept { return data(); }
  [[nodiscard]] const T* begin() const noexcept { return data(); }
  [[nodiscard]] T* end() noexcept { return data() + size_; }
  [[nodiscard]] const T* end() const noexcept { return data() + size_; }

  T& operator[](std::size_t index) noexcept { return data()[index]; }
  const T& operator[](std::size_t index) const noexcept { return data()[index]; }
  [[nodiscard]] T& front() noexcept { return *begin(); }
  [[nodiscard]] const T& front() const noexcept { return *begin(); }
  [[nodiscard]] T& back() noexcept { return end()[-1]; }
  [[nodiscard]] const T& back() const noexcept { return end()[-1]; }

 private:
  detail::placed_memory memory_;
  std::size_t size_ = 0;
};

}  // namespace numastream
