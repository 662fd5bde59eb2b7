#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "numastream/detail/base/function_ref.hpp"
#include "numastream/detail/machine/placed_memory.hpp"
#include "numastream/topology.hpp"

namespace numastream::detail {

/// The type-erased body of `replicated<T>`: a copy of an object on each node.
class replicas {
 public:
  /// Constructs a copy at `place`. If that is the `only` one, it may take the original.
  using constructor = function_ref<void(void* place, bool only)>;
  using destructor = void (*)(void*);

  replicas(const topology& machine, std::size_t size, std::size_t alignment, constructor construct, destructor destroy);

  [[nodiscard]] const void* local() const noexcept { return only_ != nullptr ? only_ : nearest(); }
  [[nodiscard]] std::size_t count() const noexcept { return copies_.size(); }

 private:
  struct replica {
    placed_memory memory;
    std::unique_ptr<void, destructor> object;
  };

  [[nodiscard]] const void* nearest() const noexcept;

  std::vector<replica> copies_;
  std::vector<const void*> by_cpu_;
  const void* only_ = nullptr;
};

}  // namespace numastream::detail
