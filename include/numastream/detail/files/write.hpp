#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

#include "numastream/detail/files/file_writer.hpp"
#include "numastream/detail/files/padding.hpp"
#include "numastream/detail/pipeline/holding.hpp"
#include "numastream/detail/pipeline/to_array.hpp"
#include "numastream/storable.hpp"

namespace numastream::detail {

template <class T>
consteval bool check_storable() {
  static_assert(storable<T>,
                "numastream: binary files hold trivially copyable records without pointers or views. Map the elements "
                "to such a struct (std::array<char, N> for a string), or use write_lines");
  return storable<T>;
}

template <class T>
consteval bool check_npy() {
  static_assert(element_type_of<T>.kind != element_kind::record,
                "numastream: .npy holds numbers, or std::array of them. Use write_stored for other records");
  return true;
}

template <class T>
consteval bool check_text() {
  constexpr bool is_text = std::is_arithmetic_v<T> || std::convertible_to<const T&, std::string_view>;
  static_assert(is_text, "numastream: write_lines takes strings and numbers. Map the elements to std::string");
  return is_text;
}

/// Calls `use` with the text of a string or a number, and then with a line feed.
template <class T, class Use>
bool with_line_bytes(const T& item, const Use& use) {
  if constexpr (std::same_as<T, char>) {
    return use(&item, 1) && use("\n", 1);
  } else if constexpr (std::is_arithmetic_v<T>) {
    std::array<char, 64> text;
    const char* const end = std::to_chars(text.begin(), text.end(), +item).ptr;
    return use(text.data(), static_cast<std::size_t>(end - text.data())) && use("\n", 1);
  } else {
    const std::string_view text = item;
    return (text.empty() || use(text.data(), text.size())) && use("\n", 1);
  }
}

template <node Node>
void write_blocks(Node& node, const run& owner, const block_plan& plan, file_writer& writer, run::block_work work) {
  if constexpr (Node::shape.across_ranks) {
    execute(node, owner, plan, work, [] { return endless; }, [&](rounds& round) { writer.end_round(round); });
  } else {
    execute(node, owner, plan, work);
  }
}

/// Workers turn their blocks into bytes side by side, and append them in turn. `with_bytes` is one of the above.
template <node Node, class WithBytes>
void write_in_order(Node& node, extent positions, const run& owner, file_writer& writer, WithBytes with_bytes) {
  if (!writer.is_stream()) require_an_end<Node>(positions);
  // Without the small first blocks, the others start where pieces and stripes do.
  const std::size_t block_size = std::max<std::size_t>(positions.largest_block, 1) * positions.block_growth;
  if (!needs_order<Node>(positions) && positions.size / block_size >= 2 * writer.workers())
    positions.smallest_block = block_size;
  write_blocks(node, owner, owner.plan(positions, block_order::in_order), writer, [&](const block& at) {
    const std::span<std::byte> buffer = writer.buffer(at);
    std::size_t size = 0;
    const auto fill = [&](const block& upstream_at, const auto& flush_now) {
      const auto add = [&](const void* data, std::size_t count) {
        const auto* bytes = static_cast<const std::byte*>(data);
        for (std::size_t room = 0; count > (room = buffer.size() - size); bytes += room, count -= room) {
          std::memcpy(buffer.data() + std::exchange(size, buffer.size()), bytes, room);
          if (!flush_now()) return false;
        }
        std::memcpy(buffer.data() + std::exchange(size, size + count), bytes, count);
        return true;
      };
      return push_block(node, upstream_at, [&](reference_of<Node> item) { return with_bytes(item, add); });
    };
    return fill_and_drain(
        at, fill, [&](flush reason) { return writer.append(at, std::exchange(size, 0), reason == flush::block_end); });
  });
}

/// Each worker writes the pieces whose elements are on its node, which is then where the page cache holds them.
template <node Node>
void write_in_pieces(Node& node, const extent& positions, const run& owner, file_writer& writer) {
  constexpr std::size_t record_size = sizeof(value_of<Node>);
  const std::size_t length = writer.piece_size() / record_size;
  write_blocks(node, owner, block_plan(positions, block_order::any, length), writer, [&](const block& at) {
    std::byte* const buffer = writer.buffer(at).data();
    for (std::size_t first = at.lo; first < at.hi; first += length) {
      block piece = at;
      piece.lo = first;
      piece.hi = at.hi - first < length ? at.hi : first + length;
      const bool whole = for_each_vectorised_piece(node, piece, [&](std::size_t lo, std::size_t hi) NUMASTREAM_INLINE {
        std::byte* next = buffer + (lo - first) * record_size;
        return node.push(piece, lo, hi, [&](reference_of<Node> item) NUMASTREAM_INLINE {
          return with_record_bytes(item, [&](const void* bytes, std::size_t /*size*/) NUMASTREAM_INLINE {
            std::memcpy(std::exchange(next, next + record_size), bytes, record_size);
            return true;
          });
        });
      });
      if (!whole) return false;
      writer.write_piece(at, first / length, (piece.hi - first) * record_size);
    }
    return true;
  });
}

template <node Node>
void write_records(Node& node, const run& owner, file_writer& writer) {
  constexpr std::size_t record_size = sizeof(value_of<Node>);
  extent positions = node.open(owner);
  if constexpr (Node::shape.indexed()) {
    // A stream of only a few pieces may have slow elements, and would leave workers idle.
    const std::size_t length = writer.piece_size() / record_size;
    if (length > 0 && positions.size != endless && positions.size / length >= 2 * writer.workers()) {
      write_in_pieces(node, positions, owner, writer);
      return writer.commit();
    }
  }
  const std::size_t fitting = std::bit_floor((std::size_t{1} << 20U) / record_size | 1U);
  if (Node::shape.at_most_one && fitting < positions.largest_block) positions.largest_block = fitting;
  positions.block_growth =
      std::clamp<std::size_t>(fitting / std::max<std::size_t>(positions.largest_block, 1), 1, positions.block_growth);
  write_in_order(node, positions, owner, writer,
                 [](const auto& record, const auto& use) { return with_record_bytes(record, use); });
  writer.commit();
}

template <node Node>
void write_text(Node& node, const run& owner, file_writer& writer) {
  extent positions = node.open(owner);
  // Long blocks of text take much memory, which only stripes make up for.
  if (!owner.chooses_stripes(std::nullopt) || Node::shape.across_ranks) positions.block_growth = 1;
  write_in_order(node, positions, owner, writer,
                 [](const auto& item, const auto& use) { return with_line_bytes(item, use); });
  writer.commit();
}

}  // namespace numastream::detail
