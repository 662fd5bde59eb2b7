#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <sstream>
#include <system_error>
#include <tuple>

#include "base/environment.hpp"
#include "machine/cgroup.hpp"
#include "machine/cpu_mask.hpp"
#include "machine/fork_guard.hpp"
#include "machine/job_limits.hpp"
#include "numastream/error.hpp"
#include "numastream/topology.hpp"

namespace numastream {
namespace {

// hwloc builds a synthetic machine of any size, so a number with a few digits too many would take hours.
void check_synthetic_size(const std::string& description) {
  const auto most_cpus = static_cast<double>(detail::cpu_mask().size());
  double cpus = 1;
  std::istringstream levels(description);
  for (std::string level; levels >> level;) {
    level.erase(std::min(level.find_first_of("(["), level.size()));
    cpus *= std::max(std::strtod(level.c_str() + (level.find(':') + 1), nullptr), 1.0);
  }
  if (cpus > most_cpus) {
    throw error("\"" + description + "\" has more than the " + std::to_string(detail::cpu_mask().size()) +
                " CPUs that Linux supports");
  }
}

bool file_exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

// Where ACPI lists nodes (SRAT) but no distances (SLIT), Linux makes up 10 and 20, and hwloc passes those on.
bool firmware_omits_distances() {
  return file_exists("/sys/firmware/acpi/tables/SRAT") && !file_exists("/sys/firmware/acpi/tables/SLIT");
}

}  // namespace

/// Turns hwloc's tree into a `topology`.
class topology_reader {
 public:
  topology_reader() {
    hwloc_topology_t tree = nullptr;
    if (hwloc_topology_init(&tree) != 0) throw std::bad_alloc();
    tree_.reset(tree);
  }

  void load_this_machine() { load("this machine's topology"); }

  void load_xml(const std::string& path) {
    if (hwloc_topology_set_xml(tree(), path.c_str()) != 0) {
      throw error("cannot read " + path + " as an hwloc XML topology: " + std::generic_category().message(errno));
    }
    load(path + " as an XML topology");
  }

  void load_synthetic(const std::string& description) {
    check_synthetic_size(description);
    if (hwloc_topology_set_synthetic(tree(), description.c_str()) != 0) {
      throw error("\"" + description + "\" is not an hwloc synthetic topology, such as \"numa:4 core:4 pu:1\"");
    }
    load("the synthetic topology \"" + description + "\"");
  }

  /// Resource managers such as Flux hand jobs an export of the host, to spare them the discovery.
  /// hwloc's own `HWLOC_THISSYSTEM` settles the question either way.
  [[nodiscard]] bool describes_this_host() const {
    if (hwloc_topology_is_thissystem(tree()) != 0) return true;
    if (detail::environment_variable("HWLOC_THISSYSTEM") != nullptr) return false;
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    const char* const exported_on = hwloc_obj_get_info_by_name(hwloc_get_root_obj(tree()), "HostName");
    if (exported_on == nullptr || std::string_view(exported_on) != host.data()) return false;
    // Names such as "localhost" prove little, so the kernel must also have each CPU on the same node.
    const std::vector<hwloc_obj_t> nodes = all(HWLOC_OBJ_NUMANODE);
    return std::ranges::all_of(all(HWLOC_OBJ_PU), [&](hwloc_obj_t cpu) {
      const std::string folder = "/sys/devices/system/cpu/cpu" + std::to_string(cpu->os_index);
      const std::optional<int> node = claimant_of(cpu, nodes);
      return file_exists(node && nodes.size() > 1 ? folder + "/node" + std::to_string(*node) : folder);
    });
  }

  topology read(bool simulated) {
    result_.simulated_ = simulated;
    if (!simulated) {
      result_.cpu_quota_ = detail::cgroup_cpu_quota();
      result_.memory_policy_ = memory_policy::current();
    }
    read_cpus();
    if (result_.cpus_.empty()) throw error(what_ + " has no CPU that this process may use");
    read_nodes();
    read_distances();
    return std::move(result_);
  }

 private:
  [[nodiscard]] hwloc_topology_t tree() const { return tree_.get(); }

  void load(std::string what) {
    what_ = std::move(what);
    // Without its disallowed parts hwloc drops a memory-less node and gives the CPUs to another, unlike the kernel.
    hwloc_topology_set_flags(tree(), HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    // That component binds the thread to each CPU in turn, and Linux tells all that is needed.
    hwloc_topology_set_components(tree(), HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(tree()) != 0) throw error("hwloc cannot load " + what_);
  }

  [[nodiscard]] std::vector<hwloc_obj_t> all(hwloc_obj_type_t type) const {
    std::vector<hwloc_obj_t> objects;
    for (hwloc_obj_t at = nullptr; (at = hwloc_get_next_obj_by_type(tree(), type, at)) != nullptr;) {
      objects.push_back(at);
    }
    return objects;
  }

  [[nodiscard]] int ancestor_index(hwloc_obj_t cpu, hwloc_obj_type_t type, unsigned otherwise) const {
    const hwloc_obj* ancestor = hwloc_get_ancestor_obj_by_type(tree(), type, cpu);
    return static_cast<int>(ancestor != nullptr ? ancestor->logical_index : otherwise);
  }

  // High-bandwidth and CXL nodes share their neighbours' CPUs, so take the narrowest node of plain memory.
  static std::optional<int> claimant_of(hwloc_obj_t cpu, const std::vector<hwloc_obj_t>& nodes) {
    const auto rank = [&](hwloc_obj_t node) {
      const bool elsewhere = hwloc_bitmap_isset(node->cpuset, cpu->os_index) == 0;
      const bool special = node->subtype != nullptr && std::string_view(node->subtype) != "DRAM";
      return std::tuple(elsewhere, special, hwloc_bitmap_weight(node->cpuset), node->os_index);
    };
    hwloc_obj_t best = *std::ranges::min_element(nodes, {}, rank);
    return std::get<0>(rank(best)) ? std::nullopt : std::optional(static_cast<int>(best->os_index));
  }

  // An export made inside a cpuset omits the nodes whose memory was not allowed. Their CPUs are remote from all memory
  // that is left, so they keep a node of their own: under its old id if the export has that, or else under a new one.
  [[nodiscard]] int omitted_node_of(hwloc_obj_t cpu) const {
    const int id = hwloc_bitmap_first(cpu->complete_nodeset);
    if (id >= 0 && hwloc_get_numanode_obj_by_os_index(tree(), static_cast<unsigned>(id)) == nullptr) return id;
    return hwloc_bitmap_last(hwloc_topology_get_complete_nodeset(tree())) + 1;
  }

  // An export records the CPUs and nodes that its maker could use. They limit a simulated machine, but not this job.
  [[nodiscard]] bool allowed(hwloc_obj_t object, hwloc_const_bitmap_t to_exporter, bool to_job) const {
    return result_.simulated_ ? hwloc_bitmap_isset(to_exporter, object->os_index) != 0 : to_job;
  }

  void read_cpus() {
    const detail::cpu_mask mask = detail::job_cpus().value;
    const std::vector<hwloc_obj_t> nodes = all(HWLOC_OBJ_NUMANODE);
    for (hwloc_obj_t cpu : all(HWLOC_OBJ_PU)) {
      ++result_.machine_cpu_count_;
      if (cpu->os_index >= mask.size()) continue;
      if (!allowed(cpu, hwloc_topology_get_allowed_cpuset(tree()), mask[cpu->os_index])) continue;
      result_.cpus_.push_back({.id = static_cast<int>(cpu->os_index),
                               .core = ancestor_index(cpu, HWLOC_OBJ_CORE, cpu->logical_index),
                               .package = ancestor_index(cpu, HWLOC_OBJ_PACKAGE, 0),
                               .node = claimant_of(cpu, nodes).value_or(omitted_node_of(cpu))});
    }
    std::ranges::sort(result_.cpus_, {}, &cpu_info::id);
  }

  void read_nodes() {
    const std::vector<int> usable = detail::memory_nodes().value;
    std::map<int, node_info> by_id;
    for (hwloc_obj_t object : all(HWLOC_OBJ_NUMANODE)) {
      const auto id = static_cast<int>(object->os_index);
      const bool to_job = usable.empty() || std::ranges::binary_search(usable, id);
      if (!allowed(object, hwloc_topology_get_allowed_nodeset(tree()), to_job)) continue;
      if (const std::uint64_t bytes = object->attr->numanode.local_memory; bytes > 0) by_id[id].memory_bytes = bytes;
    }
    for (const cpu_info& cpu : result_.cpus_) by_id[cpu.node].cpus.push_back(cpu.id);
    for (auto& [id, node] : by_id) {
      node.id = id;
      result_.nodes_.push_back(std::move(node));
    }
  }

  void read_distances() {
    // hwloc's matrix has an order of its own.
    std::map<std::pair<int, int>, int> known;
    hwloc_distances_s* matrix = nullptr;
    unsigned found = 1;
    hwloc_distances_get_by_type(tree(), HWLOC_OBJ_NUMANODE, &found, &matrix, HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
    if (matrix != nullptr) {
      for (unsigned cell = 0; cell < matrix->nbobjs * matrix->nbobjs; ++cell) {
        const auto id = [&](unsigned index) { return static_cast<int>(matrix->objs[index]->os_index); };
        known[{id(cell / matrix->nbobjs), id(cell % matrix->nbobjs)}] = static_cast<int>(matrix->values[cell]);
      }
      hwloc_distances_release(tree(), matrix);
    }
    const bool made_up = !result_.simulated_ && firmware_omits_distances();
    for (const node_info& from : result_.nodes_) {
      for (const node_info& to : result_.nodes_) {
        const auto [cell, missing] = known.try_emplace({from.id, to.id}, from.id == to.id ? 10 : 20);
        result_.distances_.push_back({.value = cell->second, .assumed = (missing || made_up) && from.id != to.id});
      }
    }
  }

  detail::fork_guard guard_;  // hwloc has a lock of its own.
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> tree_{nullptr, hwloc_topology_destroy};
  std::string what_;
  topology result_;
};

topology topology::detect() {
  // hwloc reads these itself, but on a bad value it silently loads the real machine.
  const char* const path = detail::environment_variable("HWLOC_XMLFILE");
  const char* const synthetic = detail::environment_variable("HWLOC_SYNTHETIC");
  topology_reader reader;
  if (path != nullptr) {
    reader.load_xml(path);
  } else if (synthetic != nullptr) {
    reader.load_synthetic(synthetic);
  } else {
    reader.load_this_machine();
  }
  const bool real = reader.describes_this_host();
  // The user may ask for a simulation inside a job whose resource manager has set the file.
  return real && path != nullptr && synthetic != nullptr ? from_synthetic(synthetic) : reader.read(!real);
}

topology topology::from_xml(const std::string& path) {
  topology_reader reader;
  reader.load_xml(path);
  return reader.read(true);
}

topology topology::from_synthetic(const std::string& description) {
  topology_reader reader;
  reader.load_synthetic(description);
  return reader.read(true);
}

}  // namespace numastream
