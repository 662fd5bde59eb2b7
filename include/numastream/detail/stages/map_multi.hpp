#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/types/convert.hpp"

namespace numastream::detail {

/// What a callback emits from an `E`. It may be a view of one of the callback's locals.
template <class E, class Out, class... Owners>
using emitted = element<Out&&, shorter<derived_views<E>, fleeting<unknown_buffer, Owners...>>>;

/// The `emit` that `map_multi` and `gather` give their callbacks. It returns false once no more is wanted, and asks
/// `goes_on(count)` after every `inner_step` elements.
template <class Out, class Sink, class GoesOn>
class emitter {
 public:
  emitter(Sink& sink, const GoesOn& goes_on, bool& open) noexcept : sink_(sink), goes_on_(goes_on), open_(open) {}

  NUMASTREAM_INLINE bool operator()(Out item) const {
    if (!open_) return false;
    ++count_;
    return open_ = sink_(std::move(item)) && (count_ % inner_step != 0 || goes_on_(count_));
  }
  template <class Number>
    requires may_change_value<Number, Out>
  NUMASTREAM_INLINE bool operator()(Number item) const {
    return (*this)(detail::convert<Out>(item));
  }
  [[nodiscard]] bool is_open() const noexcept { return open_; }

 private:
  Sink& sink_;
  const GoesOn& goes_on_;
  bool& open_;
  mutable std::size_t count_ = 0;
};

template <node Upstream, class Out, class Function>
struct map_multi_node : stage<Upstream> {
  using output = emitted<typename Upstream::output, Out>;
  static constexpr detail::shape shape = Upstream::shape.unbounded();

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    const auto goes_on = [&at](std::size_t count) { return may_go_on(at, count); };
    using emit_type = emitter<Out, std::remove_reference_t<Sink>, decltype(goes_on)>;
    static_assert(takes_element<const Function, reference_of<Upstream>, emit_type&>,
                  "numastream: map_multi<Out>'s function must take an element and then `auto& emit`");
    return this->upstream.push(at, lo, hi, [&](reference_of<Upstream> item) NUMASTREAM_INLINE {
      bool open = true;
      emit_type emit(sink, goes_on, open);
      detail::call(std::as_const(function), static_cast<reference_of<Upstream>>(item), emit);
      return open;
    });
  }

  Function function;
};

}  // namespace numastream::detail
