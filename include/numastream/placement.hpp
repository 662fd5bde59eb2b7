#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "numastream/topology.hpp"

namespace numastream {

/// Which nodes hold an array's pages. A full node spills to its neighbours instead of failing,
/// but never out of the nodes that the cgroup and `numactl --membind` allow.
class placement {
 public:
  enum class kind : std::uint8_t { partitioned, interleaved, on_node, caller, inherited, striped };

  /// In stripes that are dealt round the nodes, with one block for each worker, so that a run in encounter order is
  /// local too. The default, unless the process's memory policy interleaves or prefers nodes.
  static const placement striped;
  /// One contiguous part per node, in proportion to its workers.
  static const placement partitioned;
  /// Page by page over the nodes that have workers.
  static const placement interleaved;
  /// All on the node where the calling thread runs, like a `std::vector`.
  static const placement caller;
  /// Wherever the process's memory policy puts them. The default under `numactl --interleave` or `--preferred`.
  static const placement inherited;
  /// All on the node with this kernel id, or on the nearest memory if it has none.
  static constexpr placement on_node(int id) noexcept { return {kind::on_node, id}; }

  /// Reads "striped", "partitioned", "interleaved", "caller", "inherited" or "on_node(ID)", and throws `error` for
  /// anything else.
  static placement parse(std::string_view text);

  constexpr placement() noexcept = default;

  [[nodiscard]] constexpr kind which() const noexcept { return kind_; }
  /// The id given to `on_node`, or else `no_node`.
  [[nodiscard]] constexpr int node() const noexcept { return node_; }

  friend constexpr bool operator==(placement, placement) noexcept = default;

 private:
  constexpr placement(kind which, int node) noexcept : kind_(which), node_(node) {}

  kind kind_ = kind::striped;
  int node_ = no_node;
};

inline constexpr placement placement::striped{kind::striped, no_node};
inline constexpr placement placement::partitioned{kind::partitioned, no_node};
inline constexpr placement placement::interleaved{kind::interleaved, no_node};
inline constexpr placement placement::caller{kind::caller, no_node};
inline constexpr placement placement::inherited{kind::inherited, no_node};

/// The text that `placement::parse` reads.
std::string to_string(placement where);

}  // namespace numastream
