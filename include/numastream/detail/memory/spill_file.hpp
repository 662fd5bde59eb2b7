#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace numastream::detail {

class run;

/// A file without a name in the executor's spill folder, which goes when this does, or the process.
/// Any number of threads may use it at once. Failures are an `error` that names the folder.
class spill_file {
 public:
  explicit spill_file(const run& owner);
  spill_file(spill_file&& other) noexcept;
  spill_file& operator=(spill_file&& other) noexcept;
  ~spill_file();

  /// Returns where the bytes now start.
  std::uint64_t append(std::span<const std::byte> data);
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  /// Gives the disk space of these bytes back, where the file system can.
  void discard(std::uint64_t offset, std::size_t size) noexcept;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace numastream::detail
