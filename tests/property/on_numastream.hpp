#pragma once

#include "property/erased.hpp"
#include "property/program.hpp"

// The parts of `run_on_numastream`, for tests that put sources, stages or terminals of their own among them.
namespace property {

pipeline source_of(const step& source, const ns::executor& exec);
pipeline add_stage(pipeline so_far, const step& stage);
numbers finish(pipeline whole, const step& terminal);

}  // namespace property
