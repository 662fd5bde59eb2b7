#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "numastream/detail/files/element_type.hpp"
#include "numastream/detail/schedule/rounds.hpp"
#include "numastream/file_options.hpp"

namespace numastream::detail {

/// The file that a run is writing. It replaces what is at its path on `commit`, and otherwise vanishes.
/// A run calls either `write_piece` or `append`. Across ranks, making one is collective, as is `commit`.
class file_writer {
 public:
  using owned = std::unique_ptr<file_writer>;

  static owned stored(const file_path& path, element_type type, std::string_view description, write_options options,
                      const run& owner);
  static owned raw(const file_path& path, element_type type, write_raw_options options, const run& owner);
  static owned npy(const file_path& path, element_type type, const run& owner);
  static owned text(const file_path& path, const run& owner);

  virtual ~file_writer() = default;

  /// Whether it is a pipe or the like, which may be written for ever.
  [[nodiscard]] virtual bool is_stream() const = 0;

  /// How many write it, on all ranks.
  [[nodiscard]] virtual std::size_t workers() const = 0;

  /// The size of the pieces that `write_piece` takes in any order, or 0 if the file must be written in order.
  [[nodiscard]] virtual std::size_t piece_size() const = 0;

  /// Where a seat gathers bytes. It holds at least one piece.
  virtual std::span<std::byte> buffer(const block& at) = 0;

  /// Writes the front of the seat's buffer as the piece with this number.
  virtual void write_piece(const block& at, std::size_t number, std::size_t size) = 0;

  /// Writes the front of the seat's buffer after all earlier blocks. False if the stream ended before this one.
  virtual bool append(const block& at, std::size_t size, bool lets_next_block_in) = 0;

  /// Across ranks, where what was appended is written only now. Collective.
  virtual void end_round(rounds& /*round*/) {}

  virtual void commit() = 0;
};

}  // namespace numastream::detail
