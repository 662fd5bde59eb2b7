#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "numastream/detail/base/function_ref.hpp"

namespace numastream::detail {

class run;

/// What `distinct` becomes when its keys outgrow the budget. Elements wait in a spill file, and their keys in hash
/// partitions behind those seen before. Now and then, each partition is read back to find which elements were first.
class deferred_keys {
 public:
  using serialised = std::span<const std::byte>;

  /// A set in memory, for one partition at a time.
  struct key_set {
    function_ref<void()> clear;
    function_ref<bool(std::uint64_t hash, serialised key)> insert;  ///< True if the key is new.
  };

  /// Where the elements go. Each function stops them by returning false.
  struct receiver {
    function_ref<bool(serialised element)> emit;
    function_ref<bool()> end_block;
    function_ref<bool()> wanted;
  };

  deferred_keys(const run& owner, std::size_t budget);
  deferred_keys(const deferred_keys&) = delete;
  deferred_keys& operator=(const deferred_keys&) = delete;
  ~deferred_keys();

  void add_seen(std::uint64_t hash, serialised key);
  void defer(std::uint64_t hash, serialised key, serialised element);
  void end_block();

  /// Emits the waiting elements that are the first with their keys, in order. False if the receiver stopped it.
  bool resolve(const key_set& set, const receiver& downstream);

 private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace numastream::detail
