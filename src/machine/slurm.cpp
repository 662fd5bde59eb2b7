#include "machine/slurm.hpp"

#include <cstdint>

#include "base/environment.hpp"
#include "base/whole_number.hpp"

namespace numastream::detail {
namespace {

// Slurm writes zero for all that the host has, which is no limit. A bad value is ignored, as it is not ours.
std::optional<std::size_t> number_in(const char* variable) {
  const char* const text = environment_variable(variable);
  const std::uint32_t number = text != nullptr ? whole_number<std::uint32_t>(text).value_or(0) : 0;
  if (number == 0) return std::nullopt;
  return number;
}

std::optional<std::size_t> cpus_on_host() {
  const std::optional<std::size_t> count = number_in("SLURM_CPUS_ON_NODE");
  return count ? count : number_in("SLURM_CPUS_PER_TASK");
}

}  // namespace

std::optional<std::size_t> slurm_cpus() {
  // A batch script sees this variable too, but the CPUs of all its tasks are its own.
  const std::optional<std::size_t> per_task = number_in("SLURM_CPUS_PER_TASK");
  return per_task && environment_variable("SLURM_STEP_NUM_TASKS") != nullptr ? per_task : cpus_on_host();
}

std::optional<std::size_t> slurm_memory_bytes() {
  constexpr std::size_t mebibyte = std::size_t{1} << 20U;
  if (const std::optional<std::size_t> per_host = number_in("SLURM_MEM_PER_NODE")) return *per_host * mebibyte;
  const std::optional<std::size_t> per_cpu = number_in("SLURM_MEM_PER_CPU");
  const std::optional<std::size_t> cpus = cpus_on_host();
  if (per_cpu && cpus) return *per_cpu * *cpus * mebibyte;
  return std::nullopt;
}

}  // namespace numastream::detail
