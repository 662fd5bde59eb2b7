#pragma once

#include <cstdint>
#include <memory>
#include <variant>

#include "numastream/numastream.hpp"

// Pipelines put together at run time. Only the shape stays in the type, since stages choose their method by it.
namespace property {

namespace ns = numastream;
using number = std::int64_t;
using number_sink = ns::detail::function_ref<bool(number)>;

struct any_node {
  virtual ~any_node() = default;
  virtual ns::detail::extent open(const ns::detail::run& owner) = 0;
  virtual ns::detail::home home_of(std::size_t position) = 0;
  virtual bool push(const ns::detail::block& at, std::size_t lo, std::size_t hi, number_sink sink) = 0;
};

template <bool OneEach, bool Sequenced>
struct erased_node : ns::detail::source {
  using output = ns::detail::element<number&&>;
  // Claiming less than is true is safe. Only flat_map_parallel asks for at_most_one without one_each.
  static constexpr ns::detail::shape shape{.one_each = OneEach, .at_most_one = OneEach, .sequenced = Sequenced};

  ns::detail::extent open(const ns::detail::run& owner) { return inner->open(owner); }
  [[nodiscard]] ns::detail::home home_of(std::size_t position) const { return inner->home_of(position); }
  template <class Sink>
  bool push(const ns::detail::block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    return inner->push(at, lo, hi, [&](number x) -> bool { return sink(+x); });
  }

  std::unique_ptr<any_node> inner;
};

using pipeline = std::variant<ns::stream<erased_node<true, false>>, ns::stream<erased_node<false, false>>,
                              ns::stream<erased_node<true, true>>, ns::stream<erased_node<false, true>>>;

template <class Node>
pipeline erase(ns::stream<Node> stream) {
  struct typed : any_node {
    explicit typed(Node&& from) : node(std::move(from)) {}
    ns::detail::extent open(const ns::detail::run& owner) override { return node.open(owner); }
    ns::detail::home home_of(std::size_t position) override { return node.home_of(position); }
    bool push(const ns::detail::block& at, std::size_t lo, std::size_t hi, number_sink sink) override {
      return node.push(at, lo, hi, sink);
    }
    Node node;
  };
  using access = ns::detail::stream_access;
  return access::make(erased_node<Node::shape.one_each, Node::shape.sequenced>{
      {}, std::make_unique<typed>(std::move(access::use(stream)))});
}

}  // namespace property
