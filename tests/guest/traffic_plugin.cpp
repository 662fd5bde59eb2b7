// A QEMU plugin that counts a guest's memory traffic by CPU and memory node. `run --traffic` loads it.
//
// Every load and store, the kernel's too, goes through a model of a private 2 MiB 4-way cache for its CPU, and a miss
// is one 64-byte line of traffic. There is no shared cache, no prefetching and no coherence.
//
// The guest marks what to count with the instructions in traffic.hpp. Each count goes to a new file in `folder`.
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <string>
#include <string_view>

// QEMU 7.2's interface, for which Debian 12 has no header.
extern "C" {
using plugin_id = std::uint64_t;
using cpu_callback = void (*)(unsigned cpu, void* data);
using access_callback = void (*)(unsigned cpu, std::uint32_t access, std::uint64_t address, void* data);

void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, void (*)(plugin_id, void* block));
void qemu_plugin_register_vcpu_insn_exec_cb(void* instruction, cpu_callback, int flags, void* data);
void qemu_plugin_register_vcpu_mem_cb(void* instruction, access_callback, int flags, int accesses, void* data);
void qemu_plugin_reset(plugin_id, void (*)(plugin_id));
std::size_t qemu_plugin_tb_n_insns(const void* block);
void* qemu_plugin_tb_get_insn(const void* block, std::size_t index);
const void* qemu_plugin_insn_data(const void* instruction);
std::uint64_t qemu_plugin_insn_vaddr(const void* instruction);
std::size_t qemu_plugin_insn_size(const void* instruction);
void* qemu_plugin_get_hwaddr(std::uint32_t access, std::uint64_t address);
bool qemu_plugin_hwaddr_is_io(const void* place);
std::uint64_t qemu_plugin_hwaddr_phys_addr(const void* place);

int qemu_plugin_version = 1;
}

namespace {

constexpr std::size_t nodes = 4;
constexpr std::size_t cpus = 16;
constexpr std::size_t line_bytes = 64;
constexpr std::size_t ways = 4;
constexpr std::size_t sets = (std::size_t{2} << 20U) / line_bytes / ways;

struct alignas(64) cpu_state {
  std::array<std::array<std::uint64_t, ways>, sets> lines;  // In each set, the most recently used comes first.
  std::array<std::uint64_t, 2 * nodes> misses;              // By memory node: the program's, and then the kernel's.
};

std::array<cpu_state, cpus> states;
std::atomic<bool> is_counting = false;
std::atomic<bool> is_armed = false;
plugin_id self = 0;
std::string folder;
int counts_written = 0;

template <bool InKernel>
void on_access(unsigned cpu, std::uint32_t access, std::uint64_t address, void* /*data*/) {
  if (!is_counting.load(std::memory_order_relaxed)) return;
  const std::uint64_t line = address / line_bytes;
  std::array<std::uint64_t, ways>& set = states[cpu].lines[(line ^ (line / sets)) % sets];
  if (set[0] == line) return;
  std::size_t way = 1;
  while (way < ways && set[way] != line) ++way;
  if (way == ways) {
    const void* const place = qemu_plugin_get_hwaddr(access, address);
    if (place == nullptr || qemu_plugin_hwaddr_is_io(place)) return;
    // QEMU 7.2 adds a node's offset twice, so the 1 GiB nodes appear 2 GiB apart. The calibrations check this.
    ++states[cpu].misses[(InKernel ? nodes : 0) + ((qemu_plugin_hwaddr_phys_addr(place) >> 31U) % nodes)];
    --way;
  }
  for (; way > 0; --way) set[way] = set[way - 1];
  set[0] = line;
}

void watch_translations(plugin_id id);

// The kernel boots at full speed, and all code is translated again from here on.
void arm(unsigned /*cpu*/, void* /*data*/) {
  if (!is_armed.exchange(true)) qemu_plugin_reset(self, watch_translations);
}

void start(unsigned /*cpu*/, void* /*data*/) {
  std::memset(states.data(), 0, sizeof states);
  is_counting = true;
}

void stop(unsigned /*cpu*/, void* /*data*/) {
  is_counting = false;
  std::ofstream out(folder + '/' + std::to_string(counts_written++));
  for (const cpu_state& each : states) {
    for (const std::uint64_t misses : each.misses) out << misses * line_bytes << ' ';
  }
}

/// What the instruction stands for, if it is `nopl 0x4e554d0N(%rax)`.
cpu_callback marker_in(const void* instruction) {
  constexpr std::array<cpu_callback, 3> markers{arm, start, stop};
  const std::string_view code(static_cast<const char*>(qemu_plugin_insn_data(instruction)),
                              qemu_plugin_insn_size(instruction));
  if (code.size() != 7 || !code.starts_with("\x0f\x1f\x80") || !code.ends_with("MUN")) return nullptr;
  const auto number = static_cast<unsigned char>(code[3]);
  return number < markers.size() ? markers[number] : nullptr;
}

void on_translation(plugin_id /*id*/, void* block) {
  constexpr int loads_and_stores = 3;
  for (std::size_t i = 0; i < qemu_plugin_tb_n_insns(block); ++i) {
    void* const instruction = qemu_plugin_tb_get_insn(block, i);
    if (const cpu_callback marker = marker_in(instruction)) {
      qemu_plugin_register_vcpu_insn_exec_cb(instruction, marker, 0, nullptr);
    } else if (is_armed) {
      const bool in_kernel = qemu_plugin_insn_vaddr(instruction) >> 63U != 0;
      qemu_plugin_register_vcpu_mem_cb(instruction, in_kernel ? on_access<true> : on_access<false>, 0, loads_and_stores,
                                       nullptr);
    }
  }
}

void watch_translations(plugin_id id) { qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation); }

}  // namespace

extern "C" int qemu_plugin_install(plugin_id id, const void* /*info*/, int argc, char** argv) {
  constexpr std::string_view option = "folder=";
  if (argc != 1 || !std::string_view(argv[0]).starts_with(option)) return 1;
  folder = argv[0] + option.size();
  watch_translations(self = id);
  return 0;
}
