#include "machine/openmp_places.hpp"

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <numeric>

// Weak, so they are null in a program without OpenMP.
extern "C" {
[[gnu::weak]] int omp_get_proc_bind();
[[gnu::weak]] int omp_get_num_places();
[[gnu::weak]] int omp_get_place_num_procs(int place);
[[gnu::weak]] void omp_get_place_proc_ids(int place, int* cpus);
}

namespace numastream::detail {

std::optional<openmp_places> openmp_places::read() {
  if (omp_get_proc_bind == nullptr || omp_get_place_proc_ids == nullptr || omp_get_proc_bind() == 0) {
    return std::nullopt;
  }
  openmp_places result;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cpus(static_cast<std::size_t>(omp_get_place_num_procs(place)));
    omp_get_place_proc_ids(place, cpus.data());
    result.places_.push_back(mask_of(cpus));
  }
  return result;
}

bool openmp_places::explain(const cpu_mask& mask) const {
  if (std::ranges::find(places_, mask) == places_.end()) return false;
  // A place can be a single CPU, which is also what `taskset` may leave. But that would move the main thread too.
  return mask == places_.front() || mask_of_thread(getpid()) != mask;
}

cpu_mask openmp_places::all() const { return std::reduce(places_.begin(), places_.end(), cpu_mask(), std::bit_or()); }

}  // namespace numastream::detail
