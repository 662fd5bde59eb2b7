#include "numastream/detail/files/element_type.hpp"

namespace numastream::detail {
namespace {

std::string scalar_name(element_kind kind, std::uint64_t size) {
  const std::string bits = std::to_string(size * 8);
  switch (kind) {
    case element_kind::unsigned_integer:
      return "uint" + bits;
    case element_kind::signed_integer:
      return "int" + bits;
    case element_kind::floating_point:
      return "float" + bits;
    case element_kind::complex:
      return "complex" + bits;
    case element_kind::boolean:
      return "bool";
    case element_kind::record:
      break;
  }
  return std::to_string(size) + "-byte record";
}

}  // namespace

std::string element_type::name(std::string_view description) const {
  return scalar_name(kind, scalar_size) + (components == 1 ? "" : "[" + std::to_string(components) + "]") +
         (description.empty() ? "" : " ") + std::string(description);
}

}  // namespace numastream::detail
