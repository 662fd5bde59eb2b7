#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "numastream/detail/keys/hash_table.hpp"
#include "numastream/detail/keys/hashing.hpp"

namespace numastream::detail {

/// Finds keys in an array, by their positions there.
using key_index = hash_table<std::size_t>;

/// What a `key_index` takes for a key's hash. It is never 0, since only one key can have that.
constexpr std::uint64_t index_hash(std::uint64_t hash) noexcept { return hash | 1U; }

/// Keys of any type, each with a value, in order of arrival. A key may be looked up by a view of it, and is converted
/// only if it is new.
template <class K, class Value>
class key_table {
 public:
  struct entry {
    K key;
    [[no_unique_address]] Value value;
  };

  key_table() noexcept : index_(0) {}
  key_table(key_table&&) noexcept = default;  // And no copy, which a vector of move-only values would claim to have.
  key_table& operator=(key_table&&) noexcept = default;
  ~key_table() = default;

  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }
  [[nodiscard]] std::span<entry> entries() noexcept { return entries_; }
  [[nodiscard]] std::span<const entry> entries() const noexcept { return entries_; }
  /// Without what the keys and values own.
  [[nodiscard]] std::size_t size_in_bytes() const noexcept {
    return index_.size_in_bytes() + (entries_.capacity() * sizeof(entry));
  }
  [[nodiscard]] bool can_be_split() const noexcept { return index_.can_be_split(); }
  void skip_bits(unsigned bits) noexcept { index_.skip_bits(bits); }
  void make_sparse() { index_.make_sparse(); }

  template <class Found>
  [[nodiscard]] NUMASTREAM_INLINE Value* find(const Found& key, std::uint64_t hash) {
    const auto matches = [&](std::size_t position)
                             NUMASTREAM_INLINE { return detail::same_key(entries_[position].key, key); };
    const std::size_t* const found = index_.find(index_hash(hash), matches);
    return found != nullptr ? &entries_[*found].value : nullptr;
  }

  /// Adds a key that `find` did not find.
  template <class Found>
  Value& add(Found&& key, std::uint64_t hash, Value&& value) {
    entries_.push_back({stored_key<K>(std::forward<Found>(key)), std::move(value)});
    index_.add(index_hash(hash), size() - 1);
    return entries_.back().value;
  }

  /// Loads what a batch of searches will read. Those loads overlap here, while each search would wait for the last.
  NUMASTREAM_INLINE void prefetch(std::span<const std::uint64_t> hashes) const noexcept {
    if (size() < 1024) return;
    for (const std::uint64_t hash : hashes) index_.prefetch(index_hash(hash));
    for (const std::uint64_t hash : hashes) __builtin_prefetch(entries_.data() + index_.guess(index_hash(hash)));
  }

  void clear() noexcept {
    index_.clear();
    forget_entries();
  }
  /// Empties the table, calling `take(key, value)` for each entry, which it may move from.
  template <class Take>
  void drain(const Take& take) {
    index_.clear();
    for (entry& each : entries_) take(std::move(each.key), each.value);
    forget_entries();
  }
  /// The same in the order of the hashes. `precedes(a, b)` orders the entries of keys that have one hash.
  template <class Precedes, class Take>
  void drain_in_hash_order(const Precedes& precedes, const Take& take) {
    index_.drain([&](std::span<key_index::slot> order) {
      index_.sort_drained(order, [&](std::size_t a, std::size_t b) { return precedes(entries_[a], entries_[b]); });
      for (const key_index::slot& each : order) take(std::move(entries_[each.value].key), entries_[each.value].value);
    });
    forget_entries();
  }

 private:
  void forget_entries() noexcept {
    if (entries_.size() < entries_.capacity() / 8) entries_ = large_vector<entry>();
    entries_.clear();
  }

  key_index index_;
  large_vector<entry> entries_;
};

/// What finds an integer's slot. The key itself takes only one multiplication, but then there is no hash order.
enum class slot_by : std::uint8_t { hash, key };

/// The same as `key_table` for integers with small plain values, which lie in the `hash_table` itself.
template <integer_key K, class Value, slot_by By>
class integer_table {
  using slots = hash_table<Value>;
  static constexpr bool is_by_key = By == slot_by::key;

 public:
  explicit integer_table(Value blank) noexcept : slots_(blank, is_by_key ? first_multiplier : 1) {}

  [[nodiscard]] std::size_t size() const noexcept { return slots_.size(); }
  [[nodiscard]] std::size_t size_in_bytes() const noexcept { return slots_.size_in_bytes(); }
  [[nodiscard]] bool can_be_split() const noexcept { return slots_.can_be_split(); }
  void skip_bits(unsigned bits) noexcept { slots_.skip_bits(bits); }
  void make_sparse() { slots_.make_sparse(); }

  /// See `hash_table::quick_search`.
  class quick_search {
   public:
    explicit quick_search(integer_table& table) : search_(table.slots_) {}
    [[nodiscard]] NUMASTREAM_INLINE Value* operator()(K key) const { return search_(held_for(key, hash_key(key))); }

   private:
    typename slots::quick_search search_;
  };
  [[nodiscard]] quick_search search_quickly() { return quick_search(*this); }

  [[nodiscard]] NUMASTREAM_INLINE Value* find(K key, std::uint64_t hash) const {
    return slots_.find(held_for(key, hash), [](const Value& /*value*/) NUMASTREAM_INLINE { return true; });
  }
  Value& add(K key, std::uint64_t hash, const Value& value) { return slots_.add(held_for(key, hash), value); }
  /// See `hash_table::update_each`.
  NUMASTREAM_INLINE void update_each(std::size_t count, const auto& hash_at, const auto& update)
    requires(!is_by_key)
  {
    slots_.update_each(count, hash_at, update);
  }

  void clear() noexcept { slots_.clear(); }
  template <class Take>
  void drain(const Take& take) {
    slots_.drain([&](std::span<typename slots::slot> all) { take_all(all, take); });
  }
  template <class Take>
  void drain_in_hash_order(const auto& /*precedes*/, const Take& take) {
    slots_.drain([&](std::span<typename slots::slot> all) {
      slots_.sort_drained(all, [](const Value& /*a*/, const Value& /*b*/) { return false; });
      take_all(all, take);
    });
  }

 private:
  // The sum keeps 0, a common key, out of the spare slot.
  NUMASTREAM_INLINE static std::uint64_t held_for(K key, std::uint64_t hash) noexcept {
    return is_by_key ? static_cast<std::uint64_t>(key) + second_multiplier : hash;
  }
  NUMASTREAM_INLINE static void take_all(std::span<typename slots::slot> all, const auto& take) {
    for (auto& each : all) {
      take(static_cast<K>(is_by_key ? each.hash - second_multiplier : integer_with_hash(each.hash)), each.value);
    }
  }

  slots slots_;
};

template <class K, class Value>
concept fits_in_slots =
    integer_key<K> && std::is_trivially_copyable_v<Value> && std::copyable<Value> && sizeof(Value) <= 56;

template <class K, class Value, slot_by By>
struct best_table {
  using type = key_table<K, Value>;
  static type make(const auto& /*blank*/) { return type(); }
};
template <class K, class Value, slot_by By>
  requires fits_in_slots<K, Value>
struct best_table<K, Value, By> {
  using type = integer_table<K, Value, By>;
  static type make(const auto& blank) { return type(blank()); }
};

/// The faster of the two that can hold these.
template <class K, class Value, slot_by By = slot_by::hash>
using table_of = typename best_table<K, Value, By>::type;

/// `blank()` gives the value of a key that nothing is known of.
template <class K, class Value, slot_by By = slot_by::hash>
table_of<K, Value, By> make_table(const auto& blank) {
  return best_table<K, Value, By>::make(blank);
}

}  // namespace numastream::detail
