#include "command/commands.hpp"
#include "command/store.hpp"

int main(int argc, char** argv) {
  using namespace numastream::command;
  return run_command_line(argc, argv, []([[maybe_unused]] CLI::App& app) {
    // One add_NAME_command(app) for each subcommand.
    add_store_command(app);
  });
}
