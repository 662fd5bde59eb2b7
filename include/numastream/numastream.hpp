#pragma once

// IWYU pragma: begin_exports
#include "numastream/any_file.hpp"
#include "numastream/channel.hpp"
#include "numastream/collectors.hpp"
#include "numastream/error.hpp"
#include "numastream/file_error.hpp"
#include "numastream/interrupt_guard.hpp"
#include "numastream/lines.hpp"
#include "numastream/replicated.hpp"
#include "numastream/sha256.hpp"
#include "numastream/sources.hpp"
#include "numastream/stored.hpp"
#include "numastream/stream.hpp"
#include "numastream/version.hpp"
// IWYU pragma: end_exports
