#pragma once

namespace numastream::detail {

/// Stops the guards' token now if a signal has arrived, without waiting for the thread that would.
/// Ctrl-C also ends the writer of a pipe that is being read, and that end must not pass for the end of the data.
void deliver_interrupt();

}  // namespace numastream::detail
