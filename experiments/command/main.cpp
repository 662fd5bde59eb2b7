#include "command/commands.hpp"
#include "command/store.hpp"

int main(int argc, char** argv) {
  using namespace numastream::command;
  return run_command_line(argc, argv, [](CLI::App& app) {
    add_topology_command(app);
    add_matrix_command(app);
    add_locality_command(app);
    add_tune_command(app);
    add_store_command(app);
  });
}
