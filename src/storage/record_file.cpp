#include "storage/record_file.hpp"

#include <utility>

#include "storage/byte_order.hpp"
#include "storage/npy_format.hpp"
#include "storage/stored_format.hpp"

namespace numastream::detail {
namespace {

record_file finish_opening(record_file opened) {
  if (opened.direct) opened.input.bypass_page_cache();
  return opened;
}

record_file side_by_side(file input, element_type type, std::uint64_t offset, std::uint64_t count, std::endian order,
                         bool direct) {
  const bool swap_bytes = needs_reversal(input.path(), type, order);
  return finish_opening({.input = std::move(input),
                         .type = type,
                         .count = count,
                         .block_length = usual_block_length(type),
                         .data_offset = offset,
                         .data_end = offset + count * type.size(),
                         .swap_bytes = swap_bytes,
                         .direct = direct});
}

void expect_type(const file& input, std::uint64_t offset, element_type held, element_type wanted) {
  if (held == wanted) return;
  input.fail(offset, "wrong element type: holds " + held.name() + ", but was opened as " + wanted.name());
}

/// The array's elements: everything below its first axis.
element_type row_type(const file& input, const npy_header& header) {
  std::uint64_t components = 1;
  for (std::size_t axis = 1; axis < header.shape.size(); ++axis) {
    const std::uint64_t length = header.shape[axis];
    if (length == 0 || length > max_block_size / header.scalar.size() / components) {
      input.fail(0, "the rows of shape " + header.shape_text() + " are empty or larger than 16 MiB");
    }
    components *= length;
  }
  return {header.scalar.kind, header.scalar.scalar_size, static_cast<std::uint32_t>(components)};
}

}  // namespace

record_file open_stored_file(const std::string& path, std::optional<element_type> wanted, open_options options) {
  file input = file::open_regular(path);
  const stored_header header = read_stored_header(input);
  expect_type(input, offsetof(stored_header, type), header.type, wanted.value_or(header.type));
  return finish_opening({.input = std::move(input),
                         .type = header.type,
                         .count = header.count,
                         .block_length = header.block_length,
                         .data_offset = sizeof(header),
                         .data_end = header.index_offset,
                         .has_index = true,
                         .verify = options.verify,
                         .direct = options.direct});
}

record_file open_npy_file(const std::string& path, std::optional<element_type> wanted, npy_options options) {
  file input = file::open_regular(path);
  const npy_header header = read_npy_header(input);
  if (wanted) expect_type(input, 0, header.scalar, {wanted->kind, wanted->scalar_size});
  const element_type type = options.flatten ? wanted.value_or(header.scalar) : row_type(input, header);
  if (type != wanted.value_or(type) || header.scalars % type.components != 0) {
    input.fail(0, "wrong shape: holds an array of shape " + header.shape_text() + ", but was opened as a list of " +
                      wanted.value_or(type).name() +
                      "; open its rows as std::array, or its numbers with {.flatten = true}");
  }
  return side_by_side(std::move(input), type, header.data_offset, header.scalars / type.components,
                      header.big_endian ? std::endian::big : std::endian::little, options.direct);
}

record_file open_raw_file(const std::string& path, element_type type, raw_options options) {
  file input = file::open_regular(path);
  const std::uint64_t size = input.size();
  if (std::byte first{}; size == 0 && input.read_up_to(0, {&first, 1}, 1) > 0) {
    input.fail(0, "reports size 0 but has contents; copy it to a regular file first");
  }
  if (options.offset > size) {
    input.fail(options.offset,
               "the offset lies past the end of the file, which has " + std::to_string(size) + " bytes");
  }
  if (const std::uint64_t rest = (size - options.offset) % type.size(); rest != 0) {
    input.fail(size - rest, "the file ends in a partial record: " + std::to_string(rest) + " of the " +
                                std::to_string(type.size()) + " bytes of a " + type.name());
  }
  return side_by_side(std::move(input), type, options.offset, (size - options.offset) / type.size(), options.byte_order,
                      options.direct);
}

}  // namespace numastream::detail
