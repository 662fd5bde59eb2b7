#pragma once

// Pipelines across MPI ranks. Link numastream::mpi.

#include <mpi.h>

#include <memory>
#include <string>

#include "numastream/numastream.hpp"  // IWYU pragma: export

namespace numastream {

/// What a terminal throws for another rank's exception, unless it can make one of the same standard type.
/// The message is the original's.
class remote_error : public error {
 public:
  remote_error(int rank, const std::string& message) : error(message), rank_(rank) {}

  /// The rank that threw.
  [[nodiscard]] int rank() const noexcept { return rank_; }

 private:
  int rank_;
};

/// The MPI ranks that share a pipeline: see `stream::across`. Every rank makes one, and calls the same terminals on it
/// in the same order, from the thread that made it. Copies are cheap, and refer to the same ranks.
class cluster {
 public:
  /// All ranks of the job. If the application has not started MPI, this does, and ends it when the process exits.
  cluster();
  /// The ranks of the application's communicator, which is duplicated so that no message can meet one of its own.
  explicit cluster(MPI_Comm ranks);

  /// This process's number, from 0.
  [[nodiscard]] int rank() const noexcept;
  [[nodiscard]] int size() const noexcept;
  /// The standard executor, cut down to this rank's part of its host's CPUs.
  [[nodiscard]] const numastream::executor& executor() const noexcept;

 private:
  friend struct detail::stream_access;

  std::shared_ptr<detail::rank_link> link_;
};

}  // namespace numastream
