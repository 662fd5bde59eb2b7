#pragma once

#include "command/report/output.hpp"

namespace numastream::command {

/// `numastream topology`: draws the machine, lists the job's limits, and says what would spoil a measurement.
void show_topology(const common_options& options);

}  // namespace numastream::command
