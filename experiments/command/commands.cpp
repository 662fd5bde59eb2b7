#include "command/commands.hpp"

#include <CLI/CLI.hpp>
#include <iostream>

#include "numastream/version.hpp"

namespace numastream::command {

int run_command_line(int argc, const char* const* argv, const std::function<void(CLI::App&)>& add_commands) {
  CLI::App app("Measure what memory locality is worth on this machine, and tune a job's affinity policy.",
               "numastream");
  app.set_version_flag("--version", "numastream " + std::string(version()));
  app.require_subcommand(0, 1);
  add_commands(app);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) std::cout << app.help();
    return 0;
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::RuntimeError& status) {
    return status.get_exit_code();
  } catch (const CLI::ParseError& problem) {
    std::cerr << "numastream: " << problem.what() << " (see --help)\n";
    return 2;
  } catch (const std::exception& problem) {
    std::cerr << "numastream: " << problem.what() << '\n';
    return 1;
  }
}

}  // namespace numastream::command
