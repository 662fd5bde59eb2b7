#pragma once

// What the tests in the guest share.

#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>

#include "numa/kernel.hpp"
#include "numastream/numastream.hpp"
#include "support/rendezvous.hpp"

namespace guest {

namespace ns = numastream;
using u64 = std::uint64_t;

inline constexpr u64 per_page = kernel::page_bytes / sizeof(u64);
inline constexpr u64 count = u64{1} << 23U;

inline ns::placed_array<u64> numbers(const ns::executor& exec, ns::placement where, u64 size = count) {
  return ns::range(u64{0}, size).on(exec).to_array(where);
}

inline std::map<int, double> shares_of(std::span<const u64> data) {
  return kernel::shares_of(data.data(), data.size_bytes());
}

inline auto share(int node, double expected) { return testing::Pair(node, testing::DoubleNear(expected, 0.02)); }

inline void write_setting(const std::filesystem::path& file, const std::string& value) {
  ASSERT_TRUE(std::ofstream(file) << value << std::flush) << file;
}

inline void enter_cgroup(const std::string& name, const std::map<std::string, std::string>& limits) {
  const std::filesystem::path group = "/sys/fs/cgroup/" + name;
  std::filesystem::create_directory(group);
  for (const auto& [file, value] : limits) write_setting(group / file, value);
  write_setting(group / "cgroup.procs", std::to_string(getpid()));
}

/// What numactl does before it starts a program. Bit `i` of `nodes` stands for node `i`.
inline void set_policy(int mode, unsigned long nodes) { ASSERT_EQ(set_mempolicy(mode, &nodes, 64), 0); }

/// The CPU masks of as many workers as run at once, each as its first CPU and its width.
inline std::multiset<std::pair<int, std::size_t>> masks_under(const ns::executor& exec) {
  std::mutex mutex;
  std::multiset<std::pair<int, std::size_t>> masks;
  support::rendezvous everyone(exec.workers());
  ns::range(0, exec.workers()).on(exec).for_each([&](std::size_t /*i*/) {
    EXPECT_TRUE(everyone.meet());
    const std::scoped_lock lock(mutex);
    masks.emplace(kernel::allowed_cpus().front(), kernel::allowed_cpus().size());
  });
  return masks;
}

}  // namespace guest
