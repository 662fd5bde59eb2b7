#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "numastream/detail/files/line_scan.hpp"
#include "numastream/detail/pipeline/node.hpp"
#include "numastream/detail/pipeline/stream_access.hpp"
#include "numastream/file_options.hpp"
#include "numastream/numbered_line.hpp"

namespace numastream::detail {

template <bool Numbered>
struct line_source : source {
  using output = element<std::conditional_t<Numbered, numbered_line, std::string_view>&&, fleeting<std::string>>;
  static constexpr detail::shape shape{.one_each = false, .at_most_one = false, .reads_block = true};

  extent open(const run& owner) {
    scan = line_scan::open(paths, Numbered, owner);
    return scan->positions();
  }

  [[nodiscard]] home home_of(std::size_t position) const { return scan->home_of(position); }

  template <class Sink>
  NUMASTREAM_INLINE bool push(const block& at, std::size_t lo, std::size_t hi, Sink&& sink) {
    for (scan->start(at, lo, hi);;) {
      const line_batch batch = scan->next(at);
      if (batch.lines.empty()) return !batch.stream_ended;
      [[maybe_unused]] std::uint64_t number = batch.first_number;
      for (const std::string_view& text : batch.lines) {
        if constexpr (Numbered) {
          if (!sink(numbered_line(text, batch.file, number++))) return false;
        } else {
          if (!sink(std::string_view(text))) return false;
        }
      }
    }
  }

  std::vector<std::string> paths;
  std::shared_ptr<line_scan> scan{};
};

template <bool Numbered, class Paths>
stream<line_source<Numbered>> lines_of(Paths&& paths) {
  line_source<Numbered> source;
  for (const auto& path : paths) source.paths.push_back(file_path(path).string());
  return stream_access::make(std::move(source));
}

}  // namespace numastream::detail
