#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/gate.hpp"

namespace numastream::detail {

/// A source that only one thread at a time can read. `Reader` has `output`, `extent open()`, a `cursor`, and
/// `bool next(cursor, at, sink)`, which yields one element and returns false at the end or if the sink did.
/// Unless it `is_quick`, the worker looks for a failure before each element. If it `may_wait_for_input`, nothing can
/// interrupt that wait, so it is not read ahead of a later stage that may end the stream.
template <class Reader>
struct pull_node : source {
  using output = typename Reader::output;
  static constexpr detail::shape shape{.sequenced = true};

  extent open(const run& owner) {
    progress = owner.count_progress(std::nullopt, progress_unit::elements);
    extent positions = reader.open();
    positions.may_wait = Reader::may_wait_for_input;
    return positions;
  }

  template <class Sink>
  bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    bool more = order.wait(at);
    try {
      std::size_t count = 0;
      const auto loop = [&](auto&& near, std::size_t from, std::size_t to) NUMASTREAM_INLINE {
        const std::size_t taken = read(at, to - from, near);
        count += taken;
        return taken == to - from;
      };
      const auto piece = [&](std::size_t from, std::size_t to) {
        if (!Reader::may_wait_for_input || !at.may_end_downstream) return in_burst(sink, from, to, loop);
        for (; from < to; ++from) {
          if (!in_burst(sink, from, from + 1, loop) || !at.flush_downstream()) return false;
        }
        return true;
      };
      more = more && in_pieces(at, lo, hi, piece);
      progress.add(at, count);
    } catch (...) {
      order.close_after(at);
      throw;
    }
    more ? order.pass(at) : order.close_after(at);
    return more;
  }

  /// Returns how many of `most` elements the sink took.
  template <class Sink>
  NUMASTREAM_INLINE std::size_t read(const block& at, std::size_t most, Sink& sink) {
    using cursor_type = decltype(reader.cursor);
    std::size_t count = 0;
    // Each element follows from the last, so a cursor in memory would add to every step. A gate holds no pointer to it.
    if constexpr (Reader::is_quick && std::is_trivially_copyable_v<cursor_type> && std::copyable<cursor_type> &&
                  sizeof(cursor_type) <= 32) {
      cursor_type local = reader.cursor;
      while (count < most && reader.next(local, at, sink)) ++count;
      reader.cursor = local;
    } else {
      while (count < most && at.wanted() && reader.next(reader.cursor, at, sink)) ++count;
    }
    return count;
  }

  Reader reader;
  turnstile order{};
  progress_counter progress{};
};

/// Workers take turns to read a block, and the gate lets each push its own downstream while the next one reads.
template <class Reader>
auto pulled(Reader reader) {
  return make_gate(pull_node<Reader>{{}, std::move(reader)}, gate_rule<typename Reader::output>());
}

}  // namespace numastream::detail
