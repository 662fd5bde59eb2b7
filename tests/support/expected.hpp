#pragma once

#include <utility>
#include <variant>

namespace support {

/// As much of C++23's `std::expected` as the library looks at.
template <class Value, class Error>
class expected {
 public:
  expected(Value value) : held_(std::in_place_index<0>, std::move(value)) {}
  expected(std::in_place_t /*failed*/, Error error) : held_(std::in_place_index<1>, std::move(error)) {}

  [[nodiscard]] bool has_value() const noexcept { return held_.index() == 0; }
  [[nodiscard]] const Value& value() const { return std::get<0>(held_); }
  [[nodiscard]] const Error& error() const { return std::get<1>(held_); }

 private:
  std::variant<Value, Error> held_;
};

}  // namespace support
