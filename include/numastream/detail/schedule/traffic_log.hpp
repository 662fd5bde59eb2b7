#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "numastream/topology.hpp"

namespace numastream::detail {

class meter;

enum class access : std::uint8_t { read, write };

/// Tells a run's report what the calling thread has touched. It does nothing if the run is not measured.
class traffic_log {
 public:
  explicit traffic_log(meter* own = nullptr) noexcept : meter_(own) {}

  explicit operator bool() const noexcept { return meter_ != nullptr; }

  /// For memory that has just been touched. It must stay mapped until the pass ends.
  void note(access kind, const void* address, std::size_t bytes) const {
    if (meter_ != nullptr) note_range(kind, address, bytes);
  }
  /// For bytes whose node has been asked for already.
  void note_on_node(access kind, int node, std::size_t bytes) const;
  void note_unknown(access kind, std::string_view reason, std::size_t bytes) const;

  /// Asks the kernel now. The run must be measured.
  [[nodiscard]] int node_of(const void* address) const;
  /// The same for scratch memory of the calling worker, for which one answer serves the next MiB.
  [[nodiscard]] int node_of_own(const void* address) const;

 private:
  void note_range(access kind, const void* address, std::size_t bytes) const;

  meter* meter_;
};

}  // namespace numastream::detail
