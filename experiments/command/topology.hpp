#pragma once

#include "command/report/output.hpp"

namespace numastream::command {

/// `numastream topology`: draws the machine, and says what would spoil a measurement on it.
void show_topology(const common_options& options);

}  // namespace numastream::command
