#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "numastream/detail/pipeline/callback.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/error_log.hpp"
#include "numastream/numbered_line.hpp"

namespace numastream::detail {

template <node Upstream, class Function>
struct try_map_node : stage<Upstream> {
  using output = mapped<Function, typename Upstream::output>;
  using input = value_of<Upstream>;
  static constexpr detail::shape shape = Upstream::shape.filtered();

  extent open(const run& owner) {
    const extent positions = this->upstream.open(owner);
    stage_number = error_log_access::stage_number(*errors, owner.is_internal());
    return positions;
  }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    return this->upstream.push(at, lo, hi, [&](reference_of<Upstream> item) NUMASTREAM_INLINE -> bool {
      bool downstream = false;  // What later stages throw is not this one's to drop.
      const auto hand_on = [&](typename output::reference result) NUMASTREAM_INLINE {
        downstream = true;
        return sink(static_cast<typename output::reference>(result));
      };
      try {
        return hand_on(detail::call(std::as_const(function), static_cast<reference_of<Upstream>>(item)));
      } catch (const std::exception& thrown) {
        if (downstream) throw;
        record(&thrown, at, item);
      } catch (...) {
        if (downstream) throw;
        record(nullptr, at, item);
      }
      return true;
    });
  }

  void record(const std::exception* thrown, const block& at, const input& item) const {
    error_site site{.stage = stage_number, .block = at.run_index};
    std::string number;
    if constexpr (std::same_as<input, numbered_line> || std::same_as<input, kept_line>) {
      site.element = item.text;
      site.file = item.file;
      site.line = item.number;
    } else if constexpr (std::same_as<input, std::string> || std::same_as<input, std::string_view>) {
      site.element = item;
    } else if constexpr (std::is_arithmetic_v<input> && requires { std::to_string(item); }) {
      site.element = number = std::to_string(item);
    }
    error_log_access::record(*errors, thrown, site);
  }

  Function function;
  error_log* errors;
  std::uint64_t stage_number = 0;
};

}  // namespace numastream::detail
