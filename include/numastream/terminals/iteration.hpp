#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "numastream/terminals/in_order.hpp"

namespace numastream::detail {

/// Runs a producer on a thread of its own, taking turns with the consumer, so that a loop can pull from code that
/// pushes. A pipeline cannot be suspended otherwise: it may be anywhere inside a `flat_map`.
class relay {
 public:
  explicit relay(std::function<void()> producer);
  relay(const relay&) = delete;
  relay& operator=(const relay&) = delete;
  /// Makes `offer` return false, and waits for the producer to end.
  ~relay();

  /// Lets the producer go on until it offers something. False if it ended instead. Rethrows what it threw.
  bool next();
  /// Waits while the consumer looks. False if it wants no more.
  bool offer();

  /// True if the calling thread is inside a callback, where pipelines run on one worker.
  static bool nested() noexcept;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

/// The loop reads elements from the buffer of the worker whose turn it is, so even views into a file are alive.
template <node Node>
class iteration {
  using element = typename Node::output;

 public:
  using held_type = holding<element, hold_for_gate<Node, gate_rule<element>>()>;
  using item = std::remove_reference_t<reference_of<Node>>;

  iteration(Node node, run_settings settings)
      : node_(std::move(node)), settings_(std::move(settings)), relay_([this] { produce(); }) {
    settings_.sequential |= relay::nested();
  }

  /// Some more elements, or null at the end.
  held_type* next() { return relay_.next() ? held_ : nullptr; }

  item* address_of(held_type& held, std::size_t index) {
    if constexpr (by_reference) {
      item&& current = static_cast<item&&>(held[index]);
      return std::addressof(current);
    } else {
      return std::addressof(converted_.emplace(held[index]));
    }
  }

 private:
  static constexpr bool by_reference = std::is_reference_v<decltype(std::declval<held_type&>()[0])>;

  void produce() {
    consume_in_order(std::move(node_), run(settings_), [this](held_type& held, const turn& /*order*/) {
      if (held.size() == 0) return true;
      held_ = &held;
      return relay_.offer();
    });
  }

  Node node_;
  run_settings settings_;
  held_type* held_ = nullptr;
  std::optional<std::conditional_t<by_reference, bool, value_of<Node>>> converted_;
  relay relay_;  // Last, so that the producer ends before the rest is destroyed.
};

/// An input iterator. The run stops when its last copy is destroyed.
template <node Node>
class stream_iterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = value_of<Node>;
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
    if (index_ == size_) [[unlikely]] {
      held_ = run_->next();
      index_ = 0;
      size_ = held_ != nullptr ? held_->size() : 0;
      current_ = nullptr;
      if (held_ == nullptr) return *this;
    }
    current_ = run_->address_of(*held_, index_++);
    return *this;
  }
  void operator++(int) { ++*this; }
  friend bool operator==(const stream_iterator& a, const stream_iterator& b) noexcept {
    return a.current_ == b.current_;
  }

 private:
  std::shared_ptr<iteration<Node>> run_;
  typename iteration<Node>::held_type* held_ = nullptr;
  std::size_t index_ = 0;
  std::size_t size_ = 0;
  pointer current_ = nullptr;
};

}  // namespace numastream::detail
