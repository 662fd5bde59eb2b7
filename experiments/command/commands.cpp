#include "command/commands.hpp"

#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>

#include "command/support/progress.hpp"
#include "command/support/text.hpp"
#include "numastream/error.hpp"
#include "numastream/version.hpp"

namespace numastream::command {

namespace {

struct command_line : CLI::App {
  using App::App;
  std::vector<std::string> arguments;
};

}  // namespace

const std::vector<std::string>& arguments_of(const CLI::App& app) {
  return dynamic_cast<const command_line&>(app).arguments;
}

int run_command_line(int argc, const char* const* argv, const std::function<void(CLI::App&)>& add_commands) {
  command_line app("Measure what memory locality is worth on this machine, and tune a job's affinity policy.",
                   "numastream");
  app.arguments.assign(argv + 1, argv + argc);
  app.set_version_flag("--version", "numastream " + std::string(version()));
  app.require_subcommand(0, 1);
  add_commands(app);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) std::cout << app.help();
    if (!std::cout.flush() || std::fflush(stdout) != 0) throw error("cannot write to standard output");
    return interruption() == 0 ? 0 : 128 + interruption();
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::RuntimeError& status) {
    return status.get_exit_code();
  } catch (const CLI::ParseError& problem) {
    std::cerr << "numastream: " << one_line(problem.what()) << " (see --help)\n";
    return 2;
  } catch (const std::exception& problem) {
    std::cerr << "numastream: " << one_line(problem.what()) << '\n';
    return 1;
  }
}

}  // namespace numastream::command
