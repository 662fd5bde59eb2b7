#include "cluster/world.hpp"

#include <filesystem>

#include "support/executors.hpp"

#ifdef NUMASTREAM_ADDRESS_SANITIZER
#include <sanitizer/lsan_interface.h>

// Open MPI's launcher library leaks on a thread of its own, which never runs our code.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libpmix.so";
}  // NOLINT(bugprone-reserved-identifier)
#endif

namespace {

std::string folder = (std::filesystem::temp_directory_path() / "numastream-cluster-XXXXXX").string();

// Open MPI leaks as it starts and as it ends. So leaks are looked for in between, where only the tests run.
void start_mpi() {
#ifdef NUMASTREAM_ADDRESS_SANITIZER
  const __lsan::ScopedDisabler not_ours;
#endif
  world();
}

void look_for_leaks() {
#ifdef NUMASTREAM_ADDRESS_SANITIZER
  __lsan_do_leak_check();  // It takes the place of the check at exit.
#endif
}

}  // namespace

const ns::cluster& world() {
  static const ns::cluster all;
  return all;
}

const ns::executor& uneven() {
  static const ns::executor workers = support::simulated(1 + (static_cast<std::size_t>(world().rank() + 1) % 3));
  return workers;
}

std::string shared_path(const std::string& name) { return folder + "/" + name; }

std::uint64_t summed(std::uint64_t own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

int main(int argc, char** argv) {
  start_mpi();
  const bool first = world().rank() == 0;
  if (first && mkdtemp(folder.data()) == nullptr) return 1;
  MPI_Bcast(folder.data(), static_cast<int>(folder.size()), MPI_CHAR, 0, MPI_COMM_WORLD);
  GTEST_FLAG_SET(brief, !first);
  testing::InitGoogleMock(&argc, argv);
  const int status = RUN_ALL_TESTS();
  meet();
  if (first) std::filesystem::remove_all(folder);
  look_for_leaks();
  return status;
}
