#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "numastream/detail/machine/replicas.hpp"
#include "numastream/topology.hpp"

namespace numastream {

/// One read-only copy of a value on each node, for a table that callbacks look things up in.
/// Each is made by a thread on its node, so what `T`'s copy constructor allocates lies there too.
template <std::copy_constructible T>
class replicated {
 public:
  /// A machine with one node, or a simulated one, keeps `value` itself.
  explicit replicated(T value, const topology& machine = topology::detect())
      : copies_(
            machine, sizeof(T), alignof(T),
            [&](void* place, bool only) {
              only ? ::new (place) T(std::move(value)) : ::new (place) T(std::as_const(value));
            },
            [](void* copy) { std::destroy_at(static_cast<T*>(copy)); }) {}

  replicated(const replicated&) = delete;
  replicated& operator=(const replicated&) = delete;
  replicated(replicated&&) noexcept = default;
  replicated& operator=(replicated&&) noexcept = default;
  ~replicated() = default;

  /// The copy on the node where the calling thread runs. It stays valid if the thread moves.
  [[nodiscard]] const T& local() const noexcept { return *static_cast<const T*>(copies_.local()); }
  /// One for each node that has usable CPUs. Those without memory share their nearest neighbour's.
  [[nodiscard]] std::size_t copies() const noexcept { return copies_.count(); }

 private:
  detail::replicas copies_;
};

}  // namespace numastream
