#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "machine/cgroup.hpp"

namespace support {

/// A field of /proc/self/status, such as "VmHWM:" for the peak of resident memory.
inline std::size_t status_bytes(std::string_view field) {
  return numastream::detail::sum_of_fields("/proc/self/status", {field}).value() * 1024;
}

/// Returns a function that writes one-line files, and their folders, below `root`: a made-up /proc or /sys.
inline auto fake_files_in(const std::filesystem::path& root) {
  return [root](const std::filesystem::path& name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  };
}

}  // namespace support
