#pragma once

#include <mpi.h>

#include <memory>

#include "numastream/detail/schedule/rank_link.hpp"

namespace numastream::detail {

/// Collective. The link has a communicator of its own, and belongs to the calling thread.
std::shared_ptr<rank_link> connect(MPI_Comm ranks);

}  // namespace numastream::detail
