#pragma once

// Pipelines across MPI ranks. Link numastream::mpi.

// IWYU pragma: begin_exports
#include "numastream/cluster/cluster_stream.hpp"
#include "numastream/cluster/world.hpp"
#include "numastream/numastream.hpp"
// IWYU pragma: end_exports
