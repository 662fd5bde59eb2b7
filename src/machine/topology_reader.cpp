#include <hwloc.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <memory>
#include <sstream>
#include <system_error>
#include <tuple>

#include "machine/cgroup.hpp"
#include "machine/cpu_mask.hpp"
#include "numastream/error.hpp"
#include "numastream/machine/topology.hpp"

namespace numastream {
namespace {

// hwloc builds whatever it is told to, which for a slip of a few digits takes hours.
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

}  // namespace

/// Turns hwloc's tree into a `topology`.
class topology_reader {
 public:
  topology_reader() {
    hwloc_topology_t tree = nullptr;
    if (hwloc_topology_init(&tree) != 0) throw std::bad_alloc();
    tree_.reset(tree);
  }

  [[nodiscard]] hwloc_topology_t tree() const { return tree_.get(); }

  topology read(const std::string& what) {
    // Without its disallowed parts hwloc drops a memory-less node and gives the CPUs to another, unlike the kernel.
    hwloc_topology_set_flags(tree(), HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    if (hwloc_topology_load(tree()) != 0) throw error("hwloc cannot load " + what);
    result_.simulated_ = hwloc_topology_is_thissystem(tree()) == 0;
    if (!result_.simulated_) result_.cpu_quota_ = detail::cgroup_cpu_quota();
    read_cpus();
    if (result_.cpus_.empty()) throw error(what + " has no CPU that this process may use");
    read_nodes();
    read_distances();
    return std::move(result_);
  }

 private:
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
  // A CPU that no node claims goes to the node with which it shares the most of the machine.
  [[nodiscard]] int node_of(hwloc_obj_t cpu, const std::vector<hwloc_obj_t>& nodes) const {
    const auto rank = [&](hwloc_obj_t node) {
      hwloc_obj_t holder = node;
      while (holder->parent != nullptr && hwloc_bitmap_isset(holder->cpuset, cpu->os_index) == 0) {
        holder = holder->parent;
      }
      const bool special = node->subtype != nullptr && std::string_view(node->subtype) != "DRAM";
      return std::tuple(holder != node, special, hwloc_bitmap_weight(holder->cpuset), node->os_index);
    };
    return static_cast<int>((*std::ranges::min_element(nodes, {}, rank))->os_index);
  }

  void read_cpus() {
    const detail::cpu_mask mask = result_.simulated_ ? detail::cpu_mask().set() : detail::application_cpu_mask();
    const std::vector<hwloc_obj_t> nodes = all(HWLOC_OBJ_NUMANODE);
    for (hwloc_obj_t cpu : all(HWLOC_OBJ_PU)) {
      ++result_.machine_cpu_count_;
      if (cpu->os_index >= mask.size() || !mask[cpu->os_index]) continue;
      if (hwloc_bitmap_isset(hwloc_topology_get_allowed_cpuset(tree()), cpu->os_index) == 0) continue;
      result_.cpus_.push_back({.id = static_cast<int>(cpu->os_index),
                               .core = ancestor_index(cpu, HWLOC_OBJ_CORE, cpu->logical_index),
                               .package = ancestor_index(cpu, HWLOC_OBJ_PACKAGE, 0),
                               .node = node_of(cpu, nodes)});
    }
    std::ranges::sort(result_.cpus_, {}, &cpu_info::id);
  }

  void read_nodes() {
    for (hwloc_obj_t object : all(HWLOC_OBJ_NUMANODE)) {
      node_info node{.id = static_cast<int>(object->os_index), .cpus = {}, .memory_bytes = 0};
      if (hwloc_bitmap_isset(hwloc_topology_get_allowed_nodeset(tree()), object->os_index) != 0) {
        node.memory_bytes = object->attr->numanode.local_memory;
      }
      for (const cpu_info& cpu : result_.cpus_) {
        if (cpu.node == node.id) node.cpus.push_back(cpu.id);
      }
      if (node.memory_bytes > 0 || !node.cpus.empty()) result_.nodes_.push_back(std::move(node));
    }
    std::ranges::sort(result_.nodes_, {}, &node_info::id);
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
    for (const node_info& from : result_.nodes_) {
      for (const node_info& to : result_.nodes_) {
        result_.distances_.push_back(known.try_emplace({from.id, to.id}, from.id == to.id ? 10 : 20).first->second);
      }
    }
  }

  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> tree_{nullptr, hwloc_topology_destroy};
  topology result_;
};

topology topology::detect() {
  // hwloc reads these itself, but on a bad value it silently loads the real machine.
  if (const char* path = std::getenv("HWLOC_XMLFILE"); path != nullptr && *path != '\0') return from_xml(path);
  if (const char* text = std::getenv("HWLOC_SYNTHETIC"); text != nullptr && *text != '\0') return from_synthetic(text);
  return topology_reader().read("this machine's topology");
}

topology topology::from_xml(const std::string& path) {
  topology_reader reader;
  if (hwloc_topology_set_xml(reader.tree(), path.c_str()) != 0) {
    throw error("cannot read " + path + " as an hwloc XML topology: " + std::generic_category().message(errno));
  }
  return reader.read(path + " as an XML topology");
}

topology topology::from_synthetic(const std::string& description) {
  check_synthetic_size(description);
  topology_reader reader;
  if (hwloc_topology_set_synthetic(reader.tree(), description.c_str()) != 0) {
    throw error("\"" + description + "\" is not an hwloc synthetic topology, such as \"numa:4 core:4 pu:1\"");
  }
  return reader.read("the synthetic topology \"" + description + "\"");
}

}  // namespace numastream
