#include "numastream/detail/keys/equality_check.hpp"

#include <string>

#include "numastream/error.hpp"

namespace numastream::detail {

void throw_equality_ignores_field(std::string_view type, std::string_view field) {
  throw error("the operator== of `" + std::string(type) + "` ignores `" + std::string(field) +
              "`, so as a key it needs a specialisation of std::hash that ignores it too");
}

}  // namespace numastream::detail
