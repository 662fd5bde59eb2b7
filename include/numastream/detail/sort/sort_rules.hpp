#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "numastream/detail/sort/item_writer.hpp"
#include "numastream/detail/sort/sort.hpp"

namespace numastream::detail {

enum class sort_key_kind : std::uint8_t { number, text, other };

/// What the half of a sort that is compiled once needs to know of the items and their order.
class sort_rules {
 public:
  sort_rules(sort_key_kind kind, sort_order direction) noexcept : key_kind(kind), order(direction) {}
  virtual ~sort_rules() = default;

  [[nodiscard]] virtual bool less(const void* a, const void* b) const = 0;
  /// For keys that are numbers: writes the integer by which each item sorts.
  virtual void ordinals_of(const void* items, std::size_t count, std::uint64_t* ordinals) const = 0;
  /// For keys that are text. One that is made on request is kept in `scratch`.
  [[nodiscard]] virtual std::string_view text_of(const void* item, std::string& scratch) const = 0;

  /// Sorts items in memory, and moves them to `out`.
  virtual void sort_into(const sort_source& in, const run& owner, item_writer& out) const = 0;
  [[nodiscard]] virtual std::unique_ptr<item_writer> make_writer(page_store& store, std::size_t seat,
                                                                 partitioner partitions_of) const = 0;

  const sort_key_kind key_kind;
  const sort_order order;  ///< Of a key. A comparator has none.
};

template <class T, class Less>
class sort_rules_for final : public sort_rules {
  using key = sort_key_t<Less, T>;
  static constexpr sort_key_kind kind =
      ordinal_key<key> ? sort_key_kind::number : (text_key<key> ? sort_key_kind::text : sort_key_kind::other);

 public:
  /// The comparator must outlive this.
  explicit sort_rules_for(const Less& comparator) noexcept
      : sort_rules(kind, order_of(comparator)), less_(comparator) {}

  [[nodiscard]] bool less(const void* a, const void* b) const override {
    return less_(*static_cast<const T*>(a), *static_cast<const T*>(b));
  }

  void ordinals_of([[maybe_unused]] const void* items, [[maybe_unused]] std::size_t count,
                   [[maybe_unused]] std::uint64_t* ordinals) const override {
    if constexpr (ordinal_key<key>) write_ordinals(static_cast<const T*>(items), count, less_, ordinals);
  }

  [[nodiscard]] std::string_view text_of([[maybe_unused]] const void* item,
                                         [[maybe_unused]] std::string& scratch) const override {
    if constexpr (sort_key<Less, T>::makes_text) {
      return scratch = std::invoke(less_.key, *static_cast<const T*>(item));
    } else if constexpr (text_key<key>) {
      return detail::as_text(std::invoke(less_.key, *static_cast<const T*>(item)));
    } else {
      return {};
    }
  }

  void sort_into(const sort_source& in, const run& owner, item_writer& out) const override {
    if constexpr (copies_records(method_for<T, Less>())) {
      out.add(item_span{.data = sort_elements<T>(in, less_, owner).data(), .size = in.size});
    } else {
      out.add(sorted_addresses<T>(in, less_, owner));
    }
  }

  [[nodiscard]] std::unique_ptr<item_writer> make_writer(page_store& store, std::size_t seat,
                                                         partitioner partitions_of) const override {
    return std::make_unique<item_writer_for<T>>(store, seat, partitions_of);
  }

 private:
  static sort_order order_of([[maybe_unused]] const Less& comparator) noexcept {
    if constexpr (is_a<Less, by_key>) {
      return comparator.order;
    } else {
      return ascending;
    }
  }

  const Less& less_;
};

}  // namespace numastream::detail
