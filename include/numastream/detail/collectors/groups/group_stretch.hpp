#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/collectors/groups/group_cache.hpp"
#include "numastream/detail/collectors/groups/group_folder.hpp"
#include "numastream/detail/collectors/groups/overflow_log.hpp"
#include "numastream/detail/collectors/groups/seed_pile.hpp"

namespace numastream::detail {

/// The groups of a stretch of the stream: a hot table that fits in cache, and before it, what overflowed from that.
/// While keys hardly repeat, elements bypass the table as seeds. Short blocks only pile up seeds, and several of them
/// then share one table.
/// Every decision depends on counts alone, so the result is the same for any workers and any memory budget.
template <class Folder>
class group_stretch {
  using key_type = typename Folder::key_type;
  using group_state = typename Folder::group_state;
  using entry = typename Folder::entry;
  using sown = typename Folder::sown;

 public:
  static constexpr bool keeps_elements = detail::keeps_elements<group_state>;

  group_stretch() = default;
  group_stretch(group_stretch&&) noexcept = default;  // And no copy, which vectors of move-only states would claim.
  group_stretch& operator=(group_stretch&&) noexcept = default;
  ~group_stretch() = default;

  /// For a block of about `size` elements, in a run whose piles may grow to `most_piled`.
  group_stretch(std::size_t size, std::size_t most_piled) : most_piled_(most_piled), is_sowing_(true) {
    seeds_.last.reserve(std::min(size, seeds_per_batch));
  }

  template <class Key, class Item>
  NUMASTREAM_INLINE void add(const Folder& folder, Key&& key, Item&& item) {
    if (group_state* group = group_of(folder, std::forward<Key>(key))) [[likely]] {
      folder.add(*group, std::forward<Item>(item));
    } else {
      // NOLINTNEXTLINE(bugprone-use-after-move): a key that has no group has not been taken.
      seeds_.last.push_back({stored_key<key_type>(std::forward<Key>(key)),
                             Folder::seeds::make(folder.downstream, std::forward<Item>(item))});
      if (seeds_.last.size() == seeds_per_batch) [[unlikely]] {
        make_room_for_seeds(folder);
      } else if constexpr (std::same_as<key_type, std::string>) {
        if (is_piling() && seeds_.last.back().key.size() > longest_piled_key) stop_piling(folder);
      }
    }
  }

  void append(const Folder& folder, group_stretch&& later) {
    if (is_piling() && later.is_piling()) {
      seeds_.append(std::move(later.seeds_));
      if (seeds_.size() >= most_piled_) seal(folder);
      return;
    }
    seal(folder);
    if (later.is_piling()) {
      take_in(folder, later.seeds_);
      return;
    }
    later.seal(folder);
    if (later.overflowed()) {
      overflow(folder);
      log_.append(std::move(later.log_));
      hot_ = std::move(later.hot_);
    } else {
      for (entry& each : later.hot_.entries) folder.absorb(hot_, each);
    }
    hot_elements_ += later.hot_elements_;
    if (hot_.entries.size() > most_hot_keys || is_heavy(hot_elements_)) overflow(folder);
    enclose_if_large(folder);
  }

  /// Leaves every group in the hot table's entries, or in the overflow. Adding may go on afterwards.
  void seal(const Folder& folder) {
    if (is_piling()) stop_piling(folder);
    cache_.write_back(hot_.entries);
    if (is_sowing_) {
      bypassed_batches_ = 1;
      flush_seeds(folder);
      seeds_ = {};
    }
    order_ = {};
    if (lookups_ > 0) note_growth(folder);
    hot_elements_ += std::exchange(lookups_, 0);
  }

  /// If false once it is sealed, the hot table has every group, in order of first occurrence.
  [[nodiscard]] bool overflowed() const noexcept { return !log_.batches().empty() || bypassed_batches_ > 0; }
  [[nodiscard]] std::vector<entry>& hot_entries() noexcept { return hot_.entries; }
  [[nodiscard]] const overflow_log& log() const noexcept { return log_; }

  /// Moves the hot entries into the overflow.
  void overflow(const Folder& folder) {
    if (hot_.entries.empty()) return;
    cache_.write_back(hot_.entries);
    if constexpr (keeps_elements) {
      log_.note_arrivals(hot_.entries.size(), [&](std::size_t i) { return detail::hash_key(hot_.entries[i].key); });
    }
    set_aside(folder, hot_.entries);
    hot_.index.clear();
    lookups_ = hot_elements_ = noted_bytes_ = 0;
  }

  /// Writes the hot table and the partitions `[first, last)` of the overflow.
  void put(bytes& out, std::size_t first, std::size_t last) {
    cache_.write_back(hot_.entries);
    bytes items;
    put_keyed(items, std::span(hot_.entries), 0);
    put_sized(out, items);
    items.clear();
    seeds_.for_each_run([&](std::vector<sown>& run) { put_keyed(items, std::span(run), 0); });
    put_sized(out, items);
    detail::put(out, std::array{most_piled_, bypassed_batches_, hot_elements_ + lookups_});
    log_.put(out, first, last, [](auto holds, auto items, bytes& to) { Folder::write_items(holds, items, to, 0); });
  }

  void take(std::span<const std::byte> in) {
    hot_.entries = take_keyed<entry>(take_sized(in));
    for (const entry& each : hot_.entries) hot_.index.add(detail::hash_key(each.key));
    seeds_.last = take_keyed<sown>(take_sized(in));
    for (std::size_t* count : {&most_piled_, &bypassed_batches_, &hot_elements_})
      *count = detail::take<std::size_t>(in);
    is_sowing_ = is_piling() || bypassed_batches_ > 0;
    log_.take(in);
  }

  template <class Archive>
  void serialize(Archive& fields) {
    if constexpr (std::same_as<Archive, archive<field_measurer>>) {
      fields.visit.total += (2 * size_of_keyed(std::span(hot_.entries))) + size_of_keyed(std::span(seeds_.last));
      fields.visit.total += log_.resident_bytes();
    } else if constexpr (std::same_as<Archive, archive<field_writer>> || Archive::is_loading::value) {
      bytes image;
      if constexpr (Archive::is_saving::value) put(image, 0, overflow_partitions);
      std::size_t size = image.size();
      fields(size);
      image.resize(size);
      fields.visit.memory(image.data(), size);
      if constexpr (Archive::is_loading::value) take(image);
    }
  }

 private:
  static constexpr std::size_t most_hot_keys = 16384;
  static constexpr std::size_t longest_piled_key = 64;
  static constexpr std::size_t trial_keys = overflow_log::most_ordered_keys + 1;
  // No power of two, or the partitions of a batch would compete for the same few lines of the cache.
  static constexpr std::size_t seeds_per_batch =
      std::max<std::size_t>(220'000 / std::max<std::size_t>(sizeof(sown), 8), 15'000);
  static constexpr bool cached = !Folder::unique && cacheable<key_type, group_state>;

  // A few groups may hold more elements than memory does, and only the overflow can spill.
  static constexpr bool is_heavy(std::size_t elements) noexcept { return keeps_elements && elements >= 1U << 17U; }

  [[nodiscard]] bool is_piling() const noexcept { return most_piled_ > 0; }

  // Null if the element is to be sown.
  template <class Key>
  NUMASTREAM_INLINE group_state* group_of(const Folder& folder, Key&& key) {
    if constexpr (cached) {
      if (group_state* group = cache_.find(key)) [[likely]]
        return group;
      return is_sowing_ ? nullptr : &load(folder, key);
    } else {
      return is_sowing_ ? nullptr : &look_up(folder, std::forward<Key>(key)).value;
    }
  }

  [[gnu::noinline]] void make_room_for_seeds(const Folder& folder) {
    if (!is_piling()) {
      flush_seeds(folder);
      folder.relieve();
    } else if (seeds_.size() < most_piled_) {
      seeds_.close_last();
    } else {
      stop_piling(folder);
    }
  }

  void stop_piling(const Folder& folder) {
    most_piled_ = 0;
    is_sowing_ = false;
    seed_pile<sown> pile = std::exchange(seeds_, {});
    take_in(folder, pile);
  }

  [[gnu::noinline]] void take_in(const Folder& folder, seed_pile<sown>& pile) {
    if constexpr (Folder::has_small_seeds) {
      pile.for_each_run([&](std::vector<sown>& run) {
        for (sown& each : run) {
          if (group_state* group = group_of(folder, std::move(each.key))) [[likely]] {
            Folder::seeds::add(folder.downstream, *group, std::move(each.value));
          } else {
            seeds_.last.push_back(std::move(each));
            if (seeds_.last.size() == seeds_per_batch) flush_seeds(folder);
          }
        }
        run = std::vector<sown>();
      });
    }
  }

  template <class Key>
  NUMASTREAM_INLINE entry& look_up(const Folder& folder, Key&& key) {
    ++lookups_;
    if constexpr (!std::is_trivially_destructible_v<group_state>) {
      if (lookups_ >= 1U << 17U && std::has_single_bit(lookups_)) [[unlikely]]
        review_growth(folder);
    }
    const std::uint64_t hash = detail::hash_key(key);
    if (entry* known = hot_.find(key, hash)) [[likely]] {
      Folder::refuse_duplicate(known->key);
      return *known;
    }
    return add_key(folder, stored_key<key_type>(std::forward<Key>(key)), hash);
  }

  [[gnu::noinline]] group_state& load(const Folder& folder, key_type key) {
    entry& found = look_up(folder, key);
    if (lookups_ % 512 == 0 && lookups_ >= 2 * hot_.entries.size()) {
      cache_.fit(hot_.entries);
      if (group_state* group = cache_.find(key)) return *group;
    }
    return cache_.offer(found);
  }

  [[gnu::noinline]] entry& add_key(const Folder& folder, key_type&& key, std::uint64_t hash) {
    if (hot_.entries.size() >= most_hot_keys) {
      overflow(folder);
      enclose_if_large(folder);
      folder.relieve();
    }
    const std::size_t keys = hot_.entries.size() + 1;
    if (!cached) hot_.index.keep_sparse();
    // Growing many short vectors in every block costs more than sowing, however often their keys repeat.
    const bool sowing_pays = Folder::has_small_seeds && (keeps_elements || lookups_ < keys + (keys / 16));
    if (keys == trial_keys && lookups_ >= keys && sowing_pays) {
      cache_.write_back(hot_.entries);
      bypassed_batches_ = 16;
      is_sowing_ = true;
    }
    return hot_.add({std::move(key), folder.start()}, hash);
  }

  [[gnu::noinline]] void review_growth(const Folder& folder) {
    if (is_heavy(lookups_)) {
      overflow(folder);
      folder.relieve();
    } else {
      note_growth(folder);
    }
  }

  // Hot tables cannot spill, so they are held to what the machine has.
  void note_growth(const Folder& folder) {
    if constexpr (!keeps_elements && !std::is_trivially_destructible_v<group_state>) {
      const std::size_t size = std::max(size_of_keyed(std::span(hot_.entries)), noted_bytes_);
      folder.keeper.note_growth(size - std::exchange(noted_bytes_, size));
    }
  }

  [[gnu::noinline]] void flush_seeds(const Folder& folder) {
    overflow(folder);  // What the table holds came before the seeds.
    set_aside(folder, seeds_.last);
    is_sowing_ = --bypassed_batches_ > 0;
    enclose_if_large(folder);
  }

  template <class Item>
  void set_aside(const Folder& folder, std::vector<Item>& items) {
    if (items.empty()) return;
    const std::size_t count = items.size();
    key_sketch keys;
    std::shared_ptr<overflow_batch> batch = folder.set_aside(items, order_, keys);
    log_.add(std::move(batch), count, keys);
  }

  // Keeps memory in proportion to the keys, and not to the input.
  void enclose_if_large(const Folder& folder) {
    // A state that owns memory is taken to be large, and to go on growing.
    constexpr bool owns_memory = !std::is_trivially_destructible_v<group_state>;
    if (!keeps_elements && log_.is_repetitive(sizeof(entry) + (owns_memory ? 1024 : 0))) {
      log_.enclose(owns_memory, [&](overflow_batch enclosure) { return folder.keep(std::move(enclosure)); });
    }
  }

  [[no_unique_address]] std::conditional_t<cached, group_cache<key_type, group_state>, no_group_cache> cache_;
  std::size_t most_piled_ = 0;  // Zero unless it is piling.
  bool is_sowing_ = false;
  std::size_t bypassed_batches_ = 0;  // How many batches of seeds are to come before the table gets another trial.
  seed_pile<sown> seeds_;
  group_table<key_type, group_state> hot_;
  std::size_t lookups_ = 0;       // In the hot table, since it was last sealed or emptied.
  std::size_t hot_elements_ = 0;  // Those before.
  std::size_t noted_bytes_ = 0;
  partition_sort order_;
  overflow_log log_;
};

}  // namespace numastream::detail
