#include "machine/kernel_policy.hpp"

#include <numaif.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <utility>

#include "machine/cgroup.hpp"
#include "machine/cpu_mask.hpp"
#include "numastream/topology.hpp"

namespace numastream {
namespace detail {
namespace {

using kind = memory_policy::kind;

// From <linux/mempolicy.h>. Older headers lack them.
constexpr int preferred_many = 5;
constexpr int weighted_interleave = 6;
constexpr int balancing_flag = 1 << 13;
constexpr int relative_nodes_flag = 1 << 14;
constexpr int static_nodes_flag = 1 << 15;
constexpr long set_home_node_call = 450;

struct policy_name {
  kind mode;
  int kernel_mode;
  const char* text;
};

constexpr std::array<policy_name, 8> names{{{kind::none, MPOL_DEFAULT, "default"},
                                            {kind::local, MPOL_LOCAL, "localalloc"},
                                            {kind::preferred, MPOL_PREFERRED, "preferred"},
                                            {kind::preferred, preferred_many, "preferred"},
                                            {kind::interleave, MPOL_INTERLEAVE, "interleave"},
                                            {kind::weighted_interleave, weighted_interleave, "weighted-interleave"},
                                            {kind::bind, MPOL_BIND, "membind"},
                                            {kind::unknown, MPOL_DEFAULT, "unknown"}}};

const policy_name& name_of(kind mode) { return *std::ranges::find(names, mode, &policy_name::mode); }

// True while a `migration_block` has put MPOL_LOCAL in the place of no policy.
thread_local bool local_stands_in = false;

struct kernel_policy {
  static constexpr unsigned long mask_bits = node_mask().size() + 1;  // The kernel drops the last bit.

  int mode = MPOL_DEFAULT;  // With its flags.
  node_mask nodes;

  unsigned long* mask() noexcept { return reinterpret_cast<unsigned long*>(&nodes); }
  bool set_for_thread() noexcept { return set_mempolicy(mode, mask(), mask_bits) == 0; }
};

std::optional<kernel_policy> ask(unsigned question = 0, const void* address = nullptr) noexcept {
  kernel_policy answer;
  if (get_mempolicy(&answer.mode, answer.mask(), kernel_policy::mask_bits, const_cast<void*>(address), question) != 0) {
    return std::nullopt;
  }
  return answer;
}

kernel_policy in_kernel_terms(const memory_policy& policy) noexcept {
  const bool many = policy.mode == kind::preferred && policy.nodes.size() > 1;
  kernel_policy result{.mode = many ? preferred_many : name_of(policy.mode).kernel_mode, .nodes = {}};
  for (const int node : policy.nodes) result.nodes[static_cast<std::size_t>(node)] = true;
  return result;
}

// With either flag the kernel gives back the mask as it was passed, and not the nodes that it stands for.
std::vector<int> nodes_in_effect(const kernel_policy& policy) {
  if ((policy.mode & (relative_nodes_flag | static_nodes_flag)) == 0) return members_of(policy.nodes);
  const node_mask allowed = ask(MPOL_F_MEMS_ALLOWED).value_or(policy).nodes;
  if ((policy.mode & static_nodes_flag) != 0) {
    return members_of((policy.nodes & allowed).any() ? policy.nodes & allowed : allowed);
  }
  const std::vector<int> by_rank = members_of(allowed);
  node_mask meant;
  for (const int rank : members_of(policy.nodes)) {
    meant.set(static_cast<std::size_t>(by_rank[static_cast<std::size_t>(rank) % by_rank.size()]));
  }
  return members_of(meant);
}

}  // namespace

bool set_range_policy(std::span<std::byte> pages, const memory_policy& policy) noexcept {
  kernel_policy wanted = in_kernel_terms(policy);
  return mbind(pages.data(), pages.size(), wanted.mode, wanted.mask(), kernel_policy::mask_bits, 0) == 0;
}

bool set_home_node(std::span<std::byte> pages, int node) noexcept {
  return syscall(set_home_node_call, pages.data(), pages.size(), static_cast<long>(node), 0L) == 0;
}

void set_thread_policy(const memory_policy& policy) noexcept { in_kernel_terms(policy).set_for_thread(); }

bool migration_block::begin() noexcept {
  if (std::exchange(begun_, true)) return in_effect_;
  std::optional<kernel_policy> policy = ask();
  if (!policy) return false;
  original_mode_ = policy->mode;
  policy->mode = original_mode_ == MPOL_DEFAULT ? MPOL_LOCAL : original_mode_ & ~balancing_flag;
  changed_ = policy->mode != original_mode_ && policy->set_for_thread();
  if (changed_) local_stands_in = original_mode_ == MPOL_DEFAULT;
  in_effect_ = changed_ || policy->mode == original_mode_;
  return in_effect_;
}

void migration_block::restore() const noexcept {
  kernel_policy policy = original_mode_ == MPOL_DEFAULT ? kernel_policy() : ask().value_or(kernel_policy());
  policy.mode = original_mode_;
  policy.set_for_thread();
  local_stands_in = false;
}

bool range_wants_balancing(const void* address) noexcept {
  return (ask(MPOL_F_ADDR, address).value_or(kernel_policy()).mode & balancing_flag) != 0;
}

bool automatic_balancing_is_on() { return number_in("/proc/sys/kernel/numa_balancing").value_or(0) != 0; }

}  // namespace detail

memory_policy memory_policy::current() {
  using namespace detail;
  if (local_stands_in) return {};
  const std::optional<kernel_policy> policy = ask();
  if (!policy) return {.mode = errno == ENOSYS ? kind::none : kind::unknown};  // A kernel without NUMA has none.
  const auto* const name = std::ranges::find(names, policy->mode % balancing_flag, &policy_name::kernel_mode);
  if (name == names.end()) return {.mode = kind::unknown};
  // Before Linux 5.14, a local policy reads back as preferring no node.
  if (name->mode == kind::preferred && policy->nodes.none()) return {.mode = kind::local};
  return {.mode = name->mode, .nodes = nodes_in_effect(*policy)};
}

std::string to_string(const memory_policy& policy) {
  const std::string name = detail::name_of(policy.mode).text;
  return policy.nodes.empty() ? name : name + '=' + format_cpu_list(policy.nodes);
}

}  // namespace numastream
