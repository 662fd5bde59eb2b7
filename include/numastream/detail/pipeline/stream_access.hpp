#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/lazy_settings.hpp"
#include "numastream/detail/pipeline/node.hpp"

namespace numastream {

template <detail::node Node>
class stream;

namespace detail {

template <class T>
inline constexpr bool is_stream = false;
template <node Node>
inline constexpr bool is_stream<stream<Node>> = true;

/// How sources, combinators and file terminals get at a stream's parts.
struct stream_access {
  template <node Node>
  static stream<Node> make(Node node, lazy_settings settings = {}) {
    return stream<Node>(std::move(node), std::move(settings));
  }
  /// Uses the stream up.
  template <node Node>
  static Node& use(stream<Node>& used) {
    return used.use();
  }
  template <node Node>
  static lazy_settings& settings(stream<Node>& used) noexcept {
    return used.settings_;
  }
  /// A template, because only `<numastream/cluster.hpp>` defines the class.
  template <class Cluster>
  static const std::shared_ptr<rank_link>& link_of(const Cluster& world) noexcept {
    return world.link_;
  }
};

[[noreturn]] void throw_stream_used();

/// The stream over `join(first's node, second's node)`.
template <node First, node Second, class Join>
auto combine(stream<First> first, stream<Second> second, Join join) {
  static_assert(!First::shape.across_ranks && !Second::shape.across_ranks,
                "numastream: zip and concat take streams of one process. Call across() on what they return");
  stream_access::settings(first).change().complete_from(stream_access::settings(second).get());
  return stream_access::make(join(std::move(stream_access::use(first)), std::move(stream_access::use(second))),
                             std::move(stream_access::settings(first)));
}

}  // namespace detail

/// Any `stream<Node>`.
template <class T>
concept any_stream = detail::is_stream<std::remove_cvref_t<T>>;

}  // namespace numastream
