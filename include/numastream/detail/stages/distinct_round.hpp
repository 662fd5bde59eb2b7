#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/kept_key.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/pipeline/paged_elements.hpp"
#include "numastream/detail/stages/seen_keys.hpp"

namespace numastream::detail {

/// One round of `distinct` over partitioned keys:
///
///     1. each block sends its keys to the partitions, with their places, and its elements wait in pages
///     2. each partition marks the first place of every key that no earlier round had
///     3. each block hands on its marked elements
///
/// With `InPlace` the elements wait in their source instead.
template <class E, class K, bool InPlace>
class distinct_round {
  using reference = typename E::reference;
  using elements = paged_elements<E>;

 public:
  /// Takes the elements of one block.
  class intake {
   public:
    intake(distinct_round& round, std::size_t block, std::size_t seat)
        : round_(round),
          block_(block),
          keys_(round.seen_.writer_of(seat)),
          next_place_(round.firsts_.first_place_of(block)) {
      if constexpr (!InPlace) waiting_ = &round.waiting_->begin_block(block, seat);
    }
    intake(const intake&) = delete;
    intake& operator=(const intake&) = delete;
    ~intake() { round_.firsts_.set_size(block_, size()); }

    [[nodiscard]] std::size_t size() const noexcept { return next_place_ - round_.firsts_.first_place_of(block_); }

    /// For an element that is known not to be a first.
    NUMASTREAM_INLINE void skip() noexcept { next_place_ += InPlace ? 1 : 0; }
    /// The key may refer to the element, so it goes first.
    template <class Found>
    NUMASTREAM_INLINE void add(Found&& key, reference item) {
      add_all([&](const auto& add_one) NUMASTREAM_INLINE {
        add_one(std::forward<Found>(key), static_cast<reference>(item));
        return true;
      });
    }
    /// Adds all that `loop(add)` gives to `add(key, element)`, with what that needs in locals.
    template <class Loop>
    NUMASTREAM_INLINE bool add_all(const Loop& loop) {
      typename seen_keys<K>::writer::handle keys(keys_);
      std::uint64_t place = next_place_;
      try {
        const bool more = loop([&]<class Found>(Found&& key, [[maybe_unused]] reference item) NUMASTREAM_INLINE {
          seen_keys<K>::add(keys, std::forward<Found>(key), place);
          if constexpr (!InPlace) elements::add(*waiting_, static_cast<reference>(item));
          ++place;
        });
        next_place_ = place;
        return more;
      } catch (...) {
        next_place_ = place;
        throw;
      }
    }

   private:
    distinct_round& round_;
    std::size_t block_;
    typename seen_keys<K>::writer& keys_;
    std::conditional_t<InPlace, void, typename elements::writer>* waiting_ = nullptr;
    std::uint64_t next_place_;
  };

  /// Collective.
  distinct_round(seen_keys<K>& seen, std::size_t blocks, memory_share& share, const run& owner)
      : seen_(seen), firsts_(blocks, share, owner), length_before_(seen.length()) {
    if constexpr (!InPlace) waiting_.emplace("distinct", share, owner);
  }

  /// Step 2. Collective. Returns the bytes that step 1 kept.
  std::size_t resolve(bool is_last) {
    std::size_t length = 0;
    if constexpr (!InPlace) length = waiting_->seal();
    seen_.deliver();
    length += seen_.length() - length_before_;
    if constexpr (!InPlace) waiting_->leave_room();
    seen_.mark_firsts(firsts_, is_last);
    firsts_.deliver();
    return length;
  }

  /// Step 3, for a block whose elements are `InPlace` from `first` on.
  template <class T, class Sink>
  bool emit(std::size_t block, const detail::block& at, T* first, Sink& sink) const {
    const auto element_at = [first](std::size_t i) NUMASTREAM_INLINE -> reference {
      return static_cast<reference>(const_cast<std::remove_const_t<T>&>(first[i]));
    };
    return emit_marked(block, at, 0, firsts_.size_of(block), element_at, sink);
  }
  template <class Sink>
  bool emit(std::size_t block, const detail::block& at, Sink& sink) {
    return waiting_->for_each_page(block, firsts_.size_of(block), at.seat,
                                   [&](std::size_t first, std::size_t count, const auto& element_at) {
                                     return emit_marked(block, at, first, count, element_at, sink);
                                   });
  }

 private:
  template <class ElementAt, class Sink>
  bool emit_marked(std::size_t block, const detail::block& at, std::size_t first, std::size_t count,
                   const ElementAt& element_at, Sink& sink) const {
    return in_pieces(at, 0, count, [&](std::size_t from, std::size_t to) {
      std::array<std::uint16_t, longest_piece> marked;
      const std::size_t size = firsts_.list(block, first + from, first + to, marked.data());
      return in_burst(sink, 0, size, [&, from](auto&& near, std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
        for (; lo < hi; ++lo) {
          if (!near(element_at(from + marked[lo]))) return false;
        }
        return true;
      });
    });
  }

  seen_keys<K>& seen_;
  marks firsts_;
  std::size_t length_before_;
  std::optional<std::conditional_t<InPlace, bool, elements>> waiting_;
};

}  // namespace numastream::detail
