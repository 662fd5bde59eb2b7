#pragma once

namespace numastream::detail {

/// The terminals that write files. `stream` inherits them.
template <class Stream>
class file_terminals {};

}  // namespace numastream::detail
