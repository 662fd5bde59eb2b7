#pragma once

#include <utility>

#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {

/// A stream's settings, which are a null pointer until a control changes one. That lets the compiler see through the
/// streams that `flat_map` makes for every element.
class lazy_settings {
 public:
  lazy_settings() noexcept = default;
  lazy_settings(const lazy_settings& other);
  lazy_settings(lazy_settings&& other) noexcept : own_(std::exchange(other.own_, nullptr)) {}
  lazy_settings& operator=(lazy_settings&& other) noexcept {
    std::swap(own_, other.own_);
    return *this;
  }
  ~lazy_settings() {
    if (own_ != nullptr) destroy(own_);
  }

  [[nodiscard]] const run_settings& get() const;
  run_settings& change();

 private:
  static void destroy(run_settings* settings) noexcept;

  run_settings* own_ = nullptr;
};

}  // namespace numastream::detail
