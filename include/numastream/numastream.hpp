#pragma once

// IWYU pragma: begin_exports
#include "numastream/collectors/make_collector.hpp"
#include "numastream/error.hpp"
#include "numastream/exec/interrupt_guard.hpp"
#include "numastream/hash/sha256.hpp"
#include "numastream/machine/replicated.hpp"
#include "numastream/sources/channel.hpp"
#include "numastream/sources/concat.hpp"
#include "numastream/sources/from.hpp"
#include "numastream/sources/generated.hpp"
#include "numastream/sources/rows.hpp"
#include "numastream/sources/zip.hpp"
#include "numastream/storage/storage.hpp"
#include "numastream/stream.hpp"
#include "numastream/version.hpp"
// IWYU pragma: end_exports
