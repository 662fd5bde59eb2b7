#pragma once

#include <functional>

namespace CLI {
class App;
}

namespace numastream::command {

/// Lets `add_commands` register the subcommands, runs the one that `argv` names, and returns the exit status. A
/// subcommand works in its CLI11 callback. What it throws becomes one line on stderr.
int run_command_line(int argc, const char* const* argv, const std::function<void(CLI::App&)>& add_commands);

}  // namespace numastream::command
