#pragma once

#include <exception>

#include "numastream/detail/memory/bytes.hpp"
#include "numastream/detail/schedule/rank_link.hpp"

namespace numastream::detail {

/// What another process needs to throw the like of an exception.
bytes describe_failure(const std::exception_ptr& failure);

/// Throws what `rank` described, or `own` if that has the same type. So one handler catches it on every rank, wherever
/// the type is one that can be made here.
[[noreturn]] void throw_failure(chunk described, int rank, const std::exception_ptr& own);

}  // namespace numastream::detail
