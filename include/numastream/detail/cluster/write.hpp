#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

#include "numastream/detail/cluster/collect.hpp"
#include "numastream/detail/files/write.hpp"

namespace numastream::detail {

/// Appends chunks to a file, with the workers encoding them side by side. `written` counts them from call to call.
void append_chunks(file_writer& writer, const chunk_list& chunks, std::size_t& written, const run& owner);

/// Ranks turn their blocks into bytes, and rank 0 writes those as one process would. So the file is the same, and it
/// replaces the old one only if no rank has failed. The other ranks have no `writer`.
template <node Node, class WithBytes>
void write_across(Node& node, rank_link& link, const run& owner, file_writer::owned writer, WithBytes with_bytes) {
  extent positions = node.open(owner);
  if (writer && !writer->is_stream()) require_an_end<Node>(positions);
  if constexpr (Node::shape.at_most_one) {
    const std::size_t fitting = std::bit_floor(((std::size_t{1} << 18U) / sizeof(value_of<Node>)) | 1U);
    positions.largest_block = std::min(positions.largest_block, fitting);
  }
  rounds round = rounds_of(node, owner, plan_for<Node>(owner, positions, block_order::in_order));
  const auto encode = [&](bytes& out, reference_of<Node> item) NUMASTREAM_INLINE {
    with_bytes(item,
               [&](const void* data, std::size_t size) NUMASTREAM_INLINE { return out.append(data, size), true; });
  };
  std::size_t written = 0;
  encode_rounds(node, round, encode, [&](const chunk_list& own) {
    const delivery all = link.gather(own);
    if (writer) append_chunks(*writer, all.chunks, written, owner);
  });
  if (writer) writer->commit();
}

}  // namespace numastream::detail
