#pragma once

namespace CLI {
class App;
}

namespace numastream::command {

/// `numastream store info|verify|convert`.
void add_store_command(CLI::App& app);

}  // namespace numastream::command
