#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "numastream/detail/terminals/in_order.hpp"

namespace numastream::detail {

/// Runs a producer on a thread of its own, whose workers queue up batches for the consumer, so that a loop can pull
/// from code that pushes. A pipeline cannot be suspended otherwise: it may be anywhere inside a `flat_map`.
class relay {
 public:
  struct batch {
    void* held = nullptr;
    std::size_t size = 0;
    const block* at = nullptr;
  };

  explicit relay(std::function<void()> producer);
  relay(const relay&) = delete;
  relay& operator=(const relay&) = delete;
  /// Makes `wait_until_read` return false, and waits for the producer to end.
  ~relay();

  /// Gives the last batch back, and waits for another. It is empty if the producer ended. Rethrows what that threw.
  batch next();

  /// For the producer, before it posts: how many batches may be out at once.
  void make_room(std::size_t batches);
  /// Queues a batch, and returns its number. One thread at a time may call it.
  std::size_t post(const batch& ready) noexcept;
  /// False if the consumer wants no more.
  bool wait_until_read(std::size_t number) noexcept;

  /// True if the calling thread is inside a callback, where pipelines run on one worker.
  static bool nested() noexcept;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

/// A worker passes its turn on before the loop has read its batch, so that the loop finds the next one waiting.
template <class E>
struct relay_rule : gate_rule<E> {
  static constexpr bool may_end_stream = true;

  bool drain(auto& held, auto& /*notes*/, const turn& order, auto& /*sink*/) {
    if (!order.enter()) return false;
    const std::size_t size = held.size();
    const std::size_t number = size > 0 ? loop->post({.held = &held, .size = size, .at = &order.at()}) : 0;
    order.leave();
    return size == 0 || loop->wait_until_read(number);
  }

  relay* loop;
};

/// The loop reads elements from the buffer of a worker that waits for it, so even views into a file are alive.
template <node Node>
class iteration {
  using rule = relay_rule<typename Node::output>;

 public:
  using held_type = typename gate_node<Node, rule>::held_type;
  using item = acted_on<typename Node::output>;

  struct piece {
    held_type* held = nullptr;
    std::size_t lo = 0;
    std::size_t hi = 0;
  };

  iteration(Node node, run_settings settings)
      : node_(std::move(node)), settings_(std::move(settings)), relay_([this] { produce(); }) {
    settings_.sequential |= relay::nested();
  }

  /// Some more elements, or none at the end. They are few, so that a stop is noticed soon.
  piece next() {
    while (given_ == batch_.size || !batch_.at->wanted()) {
      batch_ = {};
      given_ = 0;
      batch_ = relay_.next();
      if (batch_.size == 0) return {};
    }
    const std::size_t lo = std::exchange(given_, std::min(given_ + longest_piece, batch_.size));
    return {static_cast<held_type*>(batch_.held), lo, given_};
  }

  item* address_of(held_type& held, std::size_t index) {
    if constexpr (by_reference) {
      item&& current = static_cast<item&&>(held[index]);
      return std::addressof(current);
    } else {
      return std::addressof(converted_.emplace(held[index]));
    }
  }

 private:
  static constexpr bool by_reference = std::is_reference_v<decltype(std::declval<held_type&>()[0])> &&
                                       std::same_as<std::remove_const_t<item>, value_of<Node>>;

  void produce() {
    const run owner(settings_);
    relay_.make_room(owner.seats());
    auto gate = make_gate(std::move(node_), rule{{}, &relay_});
    extent positions = gate.open(owner);
    // Waking a worker takes longer than the loop takes for a usual block of numbers.
    if (held_type::appends && held_type::item_size <= 8 && Node::shape.at_most_one && !Node::shape.needs_own_blocks()) {
      positions.block_growth = 4;
    }
    run_to_the_end(gate, positions, owner);
  }

  Node node_;
  run_settings settings_;
  relay::batch batch_;
  std::size_t given_ = 0;
  std::optional<std::conditional_t<by_reference, bool, std::remove_const_t<item>>> converted_;
  relay relay_;  // Last, so that the producer ends before the rest is destroyed.
};

/// An input iterator. The run stops when its last copy is destroyed.
template <node Node>
class stream_iterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = std::remove_const_t<typename iteration<Node>::item>;
  using difference_type = std::ptrdiff_t;
  using pointer = typename iteration<Node>::item*;
  using reference = typename iteration<Node>::item&;

  stream_iterator() = default;
  stream_iterator(Node node, run_settings settings)
      : run_(std::make_shared<iteration<Node>>(std::move(node), std::move(settings))) {
    ++*this;
  }

  reference operator*() const noexcept { return *current_; }
  pointer operator->() const noexcept { return current_; }
  stream_iterator& operator++() {
    if (left_.lo == left_.hi) [[unlikely]] {
      left_ = run_->next();
      current_ = nullptr;
      if (left_.held == nullptr) return *this;
    }
    current_ = run_->address_of(*left_.held, left_.lo++);
    return *this;
  }
  void operator++(int) { ++*this; }
  friend bool operator==(const stream_iterator& a, const stream_iterator& b) noexcept {
    return a.current_ == b.current_;
  }

 private:
  std::shared_ptr<iteration<Node>> run_;
  typename iteration<Node>::piece left_;
  pointer current_ = nullptr;
};

}  // namespace numastream::detail
