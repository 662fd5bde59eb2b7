#include "numastream/topology.hpp"

#include <hwloc.h>

#include <algorithm>
#include <memory>
#include <new>

#include "numastream/error.hpp"

namespace numastream {

std::string format_cpu_list(std::span<const int> cpus) {
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (!bitmap) throw std::bad_alloc();
  for (const int cpu : cpus) hwloc_bitmap_set(bitmap.get(), static_cast<unsigned>(cpu));
  std::string text(static_cast<std::size_t>(hwloc_bitmap_list_snprintf(nullptr, 0, bitmap.get())), '\0');
  hwloc_bitmap_list_snprintf(text.data(), text.size() + 1, bitmap.get());
  return text;
}

std::size_t topology::index_of(int id) const {
  const auto found = std::ranges::lower_bound(nodes_, id, {}, &node_info::id);
  if (found != nodes_.end() && found->id == id) return static_cast<std::size_t>(found - nodes_.begin());
  std::vector<int> ids(nodes_.size());
  std::ranges::transform(nodes_, ids.begin(), &node_info::id);
  throw error("there is no node " + std::to_string(id) + " that this process may use; the nodes are " +
              format_cpu_list(ids));
}

const node_info& topology::node(int id) const { return nodes_[index_of(id)]; }

const topology::distance_cell& topology::cell(int from, int to) const {
  return distances_[(index_of(from) * nodes_.size()) + index_of(to)];
}

int topology::distance(int from, int to) const { return cell(from, to).value; }

bool topology::distance_assumed(int from, int to) const { return cell(from, to).assumed; }

bool topology::distances_assumed() const noexcept { return std::ranges::any_of(distances_, &distance_cell::assumed); }

int topology::nearest_memory(int id) const {
  if (node(id).memory_bytes > 0) return id;
  int nearest = id;
  for (const node_info& other : nodes_) {
    if (other.memory_bytes > 0 && (nearest == id || distance(id, other.id) < distance(id, nearest))) nearest = other.id;
  }
  return nearest;
}

}  // namespace numastream
