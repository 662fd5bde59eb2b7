#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/base/function_ref.hpp"
#include "numastream/detail/keys/partitions.hpp"
#include "numastream/detail/memory/bytes.hpp"

namespace numastream::detail {

inline constexpr std::size_t overflow_partitions = partition_sort::most_parts;

/// Where the bytes of serialised batches are: in a spill file, or in memory if they came from another process.
class byte_store {
 public:
  virtual ~byte_store() = default;
  /// Appends them to `out`.
  virtual void read(std::uint64_t offset, std::size_t size, bytes& out) const = 0;
};

struct overflow_batch;
/// In encounter order.
using overflow_batches = std::vector<std::shared_ptr<overflow_batch>>;

/// Items that a grouping has set aside, sorted by hash partition. Only the grouping knows their types.
struct overflow_batch {
  enum class kind : std::uint8_t {
    seeds,
    entries,
    enclosure,  ///< Batches that are folded among themselves first. Settling it turns it into the resulting entries.
  };

  /// One partition's items: an address and a count, or if there is a `store`, an offset and a length in bytes.
  struct slice {
    std::uint64_t start = 0;
    std::size_t size = 0;
  };

  /// Appends the serialised items of a slice that is in memory.
  using writer = function_ref<void(kind holds, slice items, bytes& out)>;

  void write(std::size_t part, writer write_items, bytes& out) const;

  kind holds = kind::entries;
  std::array<slice, overflow_partitions> slices{};
  std::vector<std::shared_ptr<void>> owners{};  ///< They keep the items alive.
  std::size_t resident_bytes = 0;
  std::shared_ptr<const byte_store> store{};
  overflow_batches enclosed{};
};

template <class Item>
overflow_batch::slice slice_of(Item* items, std::size_t count) noexcept {
  return {reinterpret_cast<std::uintptr_t>(items), count};
}
template <class Item>
std::span<Item> items_of(overflow_batch::slice items) noexcept {
  return {reinterpret_cast<Item*>(items.start), items.size};
}

/// The items of a batch, in memory from elsewhere.
template <class Item>
class item_array {
 public:
  explicit item_array(std::shared_ptr<void> memory) noexcept : memory_(std::move(memory)) {}
  item_array(const item_array&) = delete;
  item_array& operator=(const item_array&) = delete;
  ~item_array() { std::destroy_n(data(), size_); }

  void move_from(std::vector<Item>& items, const partition_sort& order) {
    if constexpr (std::is_nothrow_move_constructible_v<Item>) {
      order.scatter([from = items.data(), to = data()](std::size_t i, std::size_t place) {
        std::construct_at(to + place, std::move(from[i]));
      });
      size_ = items.size();
    } else {
      std::vector<Item*> sorted(items.size());
      order.scatter([&](std::size_t i, std::size_t place) { sorted[place] = &items[i]; });
      for (; size_ < sorted.size(); ++size_) std::construct_at(data() + size_, std::move(*sorted[size_]));
    }
  }
  [[nodiscard]] std::span<Item> all() const noexcept { return {data(), size_}; }
  [[nodiscard]] Item* data() const noexcept { return static_cast<Item*>(memory_.get()); }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
};

/// Serialises the partitions `[first, last)` of some batches.
void put_batches(bytes& out, const overflow_batches& batches, std::size_t first, std::size_t last,
                 overflow_batch::writer write_items);
/// The batches of `put_batches`, whose items stay serialised until they are folded.
overflow_batches take_batches(std::span<const std::byte>& in);

}  // namespace numastream::detail
