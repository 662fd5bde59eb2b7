#include "numastream/version.hpp"

namespace numastream {

std::string_view version() noexcept { return NUMASTREAM_VERSION; }

}  // namespace numastream
