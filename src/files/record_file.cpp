#include "files/record_file.hpp"

#include <utility>

#include "files/byte_order.hpp"
#include "files/npy_format.hpp"
#include "files/stored_format.hpp"
#include "numastream/detail/files/record_description.hpp"

namespace numastream::detail {
namespace {

/// A file with a header says how long it is, so it cannot grow either.
file open_with_header(const std::string& path) {
  file input = file::open_regular(path);
  input.watch(file_stamp(input, file_stamp::growth::is_a_change));
  return input;
}

record_file side_by_side(file input, element_type type, std::uint64_t offset, std::uint64_t count, std::endian order,
                         bool direct) {
  const bool swap_bytes = needs_reversal(input.path(), type, order);
  return {.input = std::move(input),
          .type = type,
          .count = count,
          .block_length = usual_block_length(type),
          .data_offset = offset,
          .data_end = offset + count * type.size(),
          .swap_bytes = swap_bytes,
          .direct = direct};
}

[[noreturn]] void refuse_type(const file& input, std::uint64_t offset, const std::string& held,
                              const std::string& wanted) {
  input.fail(offset, "wrong element type: holds " + held + ", but was opened as " + wanted);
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

record_file open_stored_file(const std::string& path, std::optional<element_type> wanted, open_options options,
                             std::string_view wanted_description) {
  file input = open_with_header(path);
  const stored_header header = read_stored_header(input);
  std::string description = read_record_description(input, header);
  if (wanted && (header.type != *wanted || !same_record(description, wanted_description))) {
    refuse_type(input, offsetof(stored_header, type), header.type.name(description), wanted->name(wanted_description));
  }
  if (options.direct) input.bypass_page_cache();
  return {.input = std::move(input),
          .type = header.type,
          .description = std::move(description),
          .count = header.count,
          .block_length = header.block_length,
          .data_offset = sizeof(header),
          .data_end = header.index_offset,
          .has_index = true,
          .verify = options.verify,
          .direct = options.direct};
}

record_file open_npy_file(const std::string& path, std::optional<element_type> wanted, npy_options options) {
  file input = open_with_header(path);
  const npy_header header = read_npy_header(input);
  if (wanted) {
    const element_type scalar{wanted->kind, wanted->scalar_size};
    if (header.scalar != scalar) refuse_type(input, 0, header.scalar.name(), scalar.name());
  }
  const element_type type = options.flatten ? wanted.value_or(header.scalar) : row_type(input, header);
  if (type != wanted.value_or(type) || header.scalars % type.components != 0) {
    input.fail(0, "wrong shape: holds an array of shape " + header.shape_text() + ", but was opened as a list of " +
                      wanted.value_or(type).name() +
                      "; open its rows as std::array, or its numbers with {.flatten = true}");
  }
  if (options.direct) input.bypass_page_cache();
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
  if (options.direct) input.bypass_page_cache();
  input.watch(file_stamp(input, file_stamp::growth::is_allowed));
  return side_by_side(std::move(input), type, options.offset, (size - options.offset) / type.size(), options.byte_order,
                      options.direct);
}

}  // namespace numastream::detail
