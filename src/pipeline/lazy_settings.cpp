#include "numastream/detail/pipeline/lazy_settings.hpp"

#include "machine/fork_guard.hpp"

namespace numastream::detail {

lazy_settings::lazy_settings(const lazy_settings& other)
    : own_(other.own_ != nullptr ? new run_settings(*other.own_) : nullptr) {}

const run_settings& lazy_settings::get() const {
  // Never destroyed, so that destructors of statics can still run pipelines.
  static constinit std::atomic<run_settings*> defaults{nullptr};
  return own_ != nullptr ? *own_ : made_once(defaults);
}

run_settings& lazy_settings::change() {
  if (own_ == nullptr) own_ = new run_settings;
  return *own_;
}

void lazy_settings::destroy(run_settings* settings) noexcept { delete settings; }

}  // namespace numastream::detail
