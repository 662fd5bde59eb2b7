#include "numastream/detail/types/convert.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "numastream/error.hpp"

namespace numastream::detail {

void throw_not_representable(long double value, std::string_view type) {
  std::array<char, 64> digits{};
  const int precision = std::trunc(value) == value ? 20 : 15;
  std::to_chars(digits.begin(), digits.end() - 1, value, std::chars_format::general, precision);
  throw error("the number " + std::string(digits.data()) + " does not fit in `" + std::string(type) +
              "`: use a wider type, as by writing 0 as 0L or 0.0, or cast the number if it is meant to change");
}

}  // namespace numastream::detail
