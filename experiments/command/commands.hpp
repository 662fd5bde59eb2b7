#pragma once

#include <functional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace numastream::command {

/// Lets `add_commands` register the subcommands, runs the one that `argv` names, and returns the exit status. A
/// subcommand works in its CLI11 callback. What it throws becomes one line on stderr.
int run_command_line(int argc, const char* const* argv, const std::function<void(CLI::App&)>& add_commands);

/// The arguments after the program's name, exactly as they were given to `run_command_line`, which made `app`.
const std::vector<std::string>& arguments_of(const CLI::App& app);

void add_topology_command(CLI::App& app);
void add_matrix_command(CLI::App& app);
void add_locality_command(CLI::App& app);
void add_tune_command(CLI::App& app);

}  // namespace numastream::command
