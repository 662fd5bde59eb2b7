#pragma once

// Pipelines across MPI ranks. Link numastream::mpi.

// IWYU pragma: begin_exports
#include "numastream/detail/cluster/cluster_stream.hpp"
#include "numastream/detail/cluster/world.hpp"
#include "numastream/numastream.hpp"
// IWYU pragma: end_exports
