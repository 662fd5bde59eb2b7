#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "numastream/detail/keys/hashing.hpp"
#include "numastream/detail/keys/lazy_indexes.hpp"
#include "numastream/detail/machine/heap_array.hpp"
#include "numastream/detail/memory/serialise.hpp"
#include "numastream/error.hpp"

namespace numastream {
namespace detail {

/// The key after a space, if it can be shown in a message.
template <class K>
std::string key_in_message(const K& key) {
  if constexpr (text_key<K>) {
    return " \"" + std::string(detail::as_text(key).substr(0, 200)) + '"';
  } else if constexpr (std::is_arithmetic_v<K>) {
    return ' ' + std::to_string(key);
  } else {
    return {};
  }
}

struct in_hash_order_tag {};

}  // namespace detail

/// What `grouping_by`, `partitioning_by` and `to_map` return: a hash map whose pairs lie in one array, so it is a
/// source like any other. Up to 4,096 keys come in order of first occurrence, and more in some other repeatable order.
/// Values may be changed, but keys must not be. The first lookups build the index, and any threads may make them.
template <std::move_constructible K, std::move_constructible V>
class grouped_map {
 public:
  using key_type = K;
  using mapped_type = V;
  using value_type = std::pair<K, V>;
  using iterator = value_type*;
  using const_iterator = const value_type*;
  /// What a key is looked up by. A string key needs no `std::string` for that.
  using lookup = std::conditional_t<detail::text_key<K>, std::string_view, const K&>;

  grouped_map() = default;
  /// From pairs with different keys.
  explicit grouped_map(placed_array<value_type> entries) noexcept : entries_(std::move(entries)) {}
  grouped_map(placed_array<value_type> entries, detail::in_hash_order_tag /*tag*/) noexcept
      : entries_(std::move(entries)), is_in_hash_order_(true) {}

  grouped_map(const grouped_map& other)
    requires std::copy_constructible<value_type>
      : entries_(detail::heap_array<value_type>(other.size(), [&](std::size_t i) { return other.entries_[i]; })),
        is_in_hash_order_(other.is_in_hash_order_) {}
  grouped_map& operator=(const grouped_map& other)
    requires std::copy_constructible<value_type>
  {
    *this = grouped_map(other);
    return *this;
  }
  grouped_map(grouped_map&&) noexcept = default;
  grouped_map& operator=(grouped_map&&) noexcept = default;
  ~grouped_map() = default;

  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }
  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  [[nodiscard]] iterator begin() noexcept { return entries_.begin(); }
  [[nodiscard]] const_iterator begin() const noexcept { return entries_.begin(); }
  [[nodiscard]] iterator end() noexcept { return entries_.end(); }
  [[nodiscard]] const_iterator end() const noexcept { return entries_.end(); }

  [[nodiscard]] iterator find(lookup key) { return begin() + static_cast<std::ptrdiff_t>(position_of(key)); }
  [[nodiscard]] const_iterator find(lookup key) const {
    return begin() + static_cast<std::ptrdiff_t>(position_of(key));
  }
  [[nodiscard]] bool contains(lookup key) const { return position_of(key) < size(); }
  /// Throws `error` if the key is absent.
  [[nodiscard]] V& at(lookup key) { return entries_[checked_position_of(key)].second; }
  /// Throws `error` if the key is absent.
  [[nodiscard]] const V& at(lookup key) const { return entries_[checked_position_of(key)].second; }

  /// The same pairs, in any order.
  friend bool operator==(const grouped_map& a, const grouped_map& b)
    requires std::equality_comparable<V>
  {
    return a.size() == b.size() && std::all_of(a.begin(), a.end(), [&](const value_type& entry) {
             const auto other = b.find(entry.first);
             return other != b.end() && other->second == entry.second;
           });
  }

 private:
  friend class cereal::access;
  static constexpr std::size_t most_unindexed = 8;

  template <class Archive>
  void serialize(Archive& archive) {
    std::size_t count = size();
    archive(count, is_in_hash_order_);
    if constexpr (!Archive::is_loading::value) {
      for (value_type& each : entries_) archive(each);
    } else if constexpr (detail::spillable<value_type>) {
      const auto take_one = [&](std::size_t /*i*/) { return detail::take<value_type>(archive.visit.in); };
      entries_ = detail::heap_array<value_type>(count, take_one);
      indexes_ = {};
    }
  }

  [[nodiscard]] std::size_t position_of(lookup key) const {
    const auto is_at = [&](std::size_t i) { return detail::same_key(entries_[i].first, key); };
    if (size() <= most_unindexed) {
      std::size_t position = 0;
      while (position < size() && !is_at(position)) ++position;
      return position;
    }
    const std::uint64_t hash = detail::hash_key(key);
    const auto hash_at = [&](std::size_t i) { return detail::hash_key(entries_[i].first); };
    const detail::key_index& index = indexes_.index_for(hash, size(), is_in_hash_order_, hash_at);
    const std::size_t* const found = index.find(detail::index_hash(hash), is_at);
    return found != nullptr ? *found : size();
  }

  [[nodiscard]] std::size_t checked_position_of(lookup key) const {
    const std::size_t position = position_of(key);
    if (position == size()) throw error("the key" + detail::key_in_message(key) + " is not in the map");
    return position;
  }

  placed_array<value_type> entries_;
  bool is_in_hash_order_ = false;
  detail::lazy_indexes indexes_;
};

template <class K, class V>
inline constexpr bool partial_serialize<grouped_map<K, V>> = true;

template <class K, class V>
struct detail::anatomy<grouped_map<K, V>> : made_of<structure::owner, std::pair<K, V>> {};

}  // namespace numastream
