#include "numastream/cluster.hpp"

#include <unistd.h>

#include <cstdlib>

#include "cluster/mpi_link.hpp"

namespace numastream {
namespace {

bool mpi_has(int (*ask)(int*)) {
  int answer = 0;
  ask(&answer);
  return answer != 0;
}

MPI_Comm whole_job() {
  if (mpi_has(MPI_Initialized)) return MPI_COMM_WORLD;
  int level = 0;
  if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level) != MPI_SUCCESS) throw error("MPI cannot start");
  static const pid_t starter = getpid();
  // Finalising waits for the other ranks, who may be waiting for this one. A rank that exits with a failure skips it,
  // and the launcher then ends the job.
  on_exit(
      [](int status, void* /*argument*/) {
        if (status == 0 && getpid() == starter && !mpi_has(MPI_Finalized)) MPI_Finalize();
      },
      nullptr);
  return MPI_COMM_WORLD;
}

MPI_Comm checked(MPI_Comm ranks) {
  if (!mpi_has(MPI_Initialized)) throw error("a cluster was given a communicator before MPI_Init was called");
  if (mpi_has(MPI_Finalized)) throw error("a cluster cannot be made after MPI_Finalize");
  if (ranks == MPI_COMM_NULL) throw error("a cluster was given MPI_COMM_NULL");
  int level = 0;
  MPI_Query_thread(&level);
  if (level < MPI_THREAD_SERIALIZED && !mpi_has(MPI_Is_thread_main)) {
    throw error("a cluster must be made by the thread that started MPI, or MPI started with MPI_THREAD_SERIALIZED");
  }
  int joins_two_groups = 0;
  MPI_Comm_test_inter(ranks, &joins_two_groups);
  if (joins_two_groups != 0) throw error("a cluster was given an intercommunicator: use MPI_Intercomm_merge first");
  return ranks;
}

}  // namespace

cluster::cluster() : cluster(whole_job()) {}

cluster::cluster(MPI_Comm ranks) : link_(detail::connect(checked(ranks))) {}

int cluster::rank() const noexcept { return static_cast<int>(link_->rank()); }
int cluster::size() const noexcept { return static_cast<int>(link_->size()); }
const executor& cluster::executor() const noexcept { return link_->own_executor(); }

}  // namespace numastream
