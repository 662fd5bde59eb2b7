#pragma once

#include "files/output_format.hpp"
#include "numastream/detail/files/file_writer.hpp"

namespace numastream::detail {

/// Collective. A writer for one file at rank 0's `path`, of which every rank writes its own part.
file_writer::owned write_across_ranks(const std::string& path, format_maker make_format, const run& owner);

}  // namespace numastream::detail
