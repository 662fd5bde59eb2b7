// The options of topology, matrix, locality and tune. CLI11 is slow to compile, so they share this file.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <functional>
#include <memory>
#include <variant>

#include "command/commands.hpp"
#include "command/locality/study.hpp"
#include "command/matrix/matrix.hpp"
#include "command/support/text.hpp"
#include "command/topology.hpp"
#include "command/tune/tune.hpp"
#include "numastream/error.hpp"

namespace numastream::command {
namespace {

/// Reports what `read` throws as a mistake in the option.
CLI::Option* add_option(CLI::App& app, const std::string& name, const std::string& type, const std::string& help,
                        std::function<void(const std::string&)> read) {
  const auto read_all = [name, read = std::move(read)](const CLI::results_t& texts) {
    try {
      std::ranges::for_each(texts, read);
      return true;
    } catch (const error& problem) {
      throw CLI::ValidationError(name, problem.what());
    }
  };
  return app.add_option(name, read_all, help)->type_name(type);
}

template <class T, std::invocable<std::string> Parse>
CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<T>& values, Parse parse,
                      const std::string& help) {
  return add_option(app, name, "LIST", help,
                    [&values, parse](const std::string& text) {
                      if (const T value = parse(text); std::ranges::count(values, value) == 0) values.push_back(value);
                    })
      ->delimiter(',')
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

template <named_axis Axis>
CLI::Option* add_axis(CLI::App& app, const std::string& name, std::vector<Axis>& values, const std::string& help) {
  static constexpr auto names = names_of(Axis{});
  const auto parse = [](const std::string& text) {
    const auto* const found = std::ranges::find(names, text);
    if (found == names.end()) throw error(fmt::format("\"{}\" is not one of {}", text, fmt::join(names, ", ")));
    return static_cast<Axis>(found - names.begin());
  };
  return add_list(app, name, values, parse, fmt::format("{}. {}", fmt::join(names, ", "), help));
}

auto whole_number(std::uint64_t least, std::uint64_t most) {
  return [=](const std::string& text) { return parse_count(text, least, most); };
}

void add_number(CLI::App& app, const std::string& name, auto& value, auto parse, const std::string& help) {
  add_option(app, name, "N", help, [&value, parse](const std::string& text) { value = parse(text); });
}

void add_grid(CLI::App& app, policy_grid& grid) {
  add_list(app, "--affinity", grid.affinities, parse_affinity, "none, core, node");
  add_list(app, "--placement", grid.placements, placement::parse,
           "striped, partitioned, interleaved, caller, inherited, on_node(ID)");
  add_list(app, "--stealing", grid.stealings, parse_stealing, "nearest, none, any");
  add_list(app, "--workers", grid.workers, whole_number(1, 1 << 16),
           "Numbers of workers, each cut to what this process may use");
}

void add_repetition(CLI::App& app, auto& options, const std::string& what) {
  add_number(app, "--runs", options.runs, whole_number(1, 1'000'000), "Timed runs of each " + what + " (5)");
  add_number(app, "--warmup", options.warmup, whole_number(0, 1000), "Untimed runs that come first (1)");
  add_number(app, "--seed", options.seed, whole_number(0, UINT64_MAX), "Seed of the shuffled order (1)");
}

void add_topology_option(CLI::App& app, common_options& common, const std::string& help) {
  app.add_option("--topology", common.topology, help + ", from `lstopo FILE.xml` there")->type_name("FILE");
}

void add_out_option(CLI::App& app, common_options& common) {
  common.out = "results/" + app.get_name();
  app.add_option("--out", common.out, "Folder for results.json, runs.csv and report.html (" + common.out + ")")
      ->type_name("DIR");
}

template <class Options>
struct subcommand {
  CLI::App* app = nullptr;
  common_options common;
  Options options;
};

/// What is returned lives as long as `parent`.
template <class Options>
subcommand<Options>& add_subcommand(CLI::App& parent, const std::string& name, const std::string& summary,
                                    const std::string& example, void (*run)(const Options&, const common_options&)) {
  const auto state = std::make_shared<subcommand<Options>>();
  state->app = parent.add_subcommand(name, summary)->footer("Example:\n  numastream " + name + " " + example);
  state->app->add_flag("--json", state->common.json, "Print JSON instead of text");
  state->common.command_line = "numastream " + shell_words(arguments_of(parent));
  state->app->callback([state, run] { run(state->options, state->common); });
  return *state;
}

}  // namespace

void add_topology_command(CLI::App& app) {
  auto& [command, common, options] = add_subcommand<std::monostate>(
      app, "topology", "Draw the nodes, cores and memory, and say what would spoil a measurement", "--json",
      [](const std::monostate& /*none*/, const common_options& given) { show_topology(given); });
  add_topology_option(*command, common, "Draw another machine");
}

void add_matrix_command(CLI::App& app) {
  auto& [command, common, options] =
      add_subcommand(app, "matrix", "Measure latency and bandwidth from every node's CPUs to every node's memory",
                     "--runs 9 --size 1GiB", run_matrix);
  add_out_option(*command, common);
  add_number(*command, "--runs", options.runs, whole_number(1, 1'000'000), "Timed runs of each pair of nodes (5)");
  command
      ->add_option("--size", options.buffer_bytes,
                   "Size of the buffer (4 times a node's last caches, and at least 256 MiB)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(std::uint64_t{1} << 20U, std::uint64_t{1} << 40U).description(""))
      ->type_name("BYTES");
}

void add_locality_command(CLI::App& app) {
  auto& [command, common, options] = add_subcommand(
      app, "locality", "Run York's experiment: hash 1..N from each source, under each policy",
      "--count 2^26 --source array --kernel sum --placement caller,partitioned --stealing any,none", run_locality);
  add_out_option(*command, common);
  add_list(*command, "--count", options.counts, whole_number(1, std::uint64_t{1} << 40U),
           "How many integers, such as 1000 or 2^26 (2^24)");
  add_repetition(*command, options, "configuration");
  add_axis(*command, "--source", options.sources, "All but heap by default");
  add_axis(*command, "--kernel", options.kernels, "The first by default");
  add_axis(*command, "--cache", options.caches, "The first by default");
  add_grid(*command, options.grid);
  add_option(*command, "--preset", "york",
             "The paper's 12 configurations and enforced locality: 2^26 and 2^28, 200 runs",
             [&york = options.york](const std::string& name) {
               if (name != "york") throw error("\"" + name + "\" is not a preset: the only one is york");
               york = true;
             })
      ->excludes("--source", "--affinity", "--placement", "--stealing");
  add_topology_option(*command, common, "Show the traffic that each policy would cause on another machine");
}

void add_tune_command(CLI::App& app) {
  auto& [command, common, options] = add_subcommand<tune_options>(
      app, "tune", "Find the policy under which a program built on numastream runs fastest",
      "--runs 9 --affinity core,node -- ./job input.nsc", run_tune);
  add_out_option(*command, common);
  add_repetition(*command, options, "setting");
  add_option(*command, "--timeout", "SECONDS", "Kill a run that takes longer, and do not rank its setting",
             [&timeout = options.timeout_seconds](const std::string& text) {
               const char* const end = text.data() + text.size();
               const auto [stop, failure] = std::from_chars(text.data(), end, timeout.emplace());
               if (failure != std::errc{} || stop != end || !(*timeout > 0.0))
                 throw error("\"" + text + "\" is not a positive number of seconds");
             });
  command->add_option("--before", options.before, "A shell command to run, untimed, before every run")
      ->type_name("CMD");
  command->add_option("--input", options.input, "A file to give every run as its standard input")->type_name("FILE");
  add_grid(*command, options.grid);
  add_topology_option(*command, common, "Show the traffic that each policy would cause on another machine");

  // CLI11 would unpack an argument such as "[a,b]", so the program's come straight from the command line.
  const auto read_program = [&app, &program = options.program](const CLI::results_t& /*unpacked*/) {
    const std::vector<std::string>& all = arguments_of(app);
    const auto separator = std::ranges::find(all, "--");
    if (all.end() - separator < 2) throw CLI::ValidationError("put -- before the program to tune");
    program.assign(separator + 1, all.end());
    return true;
  };
  command->add_option("program", read_program, "After --, the program and its arguments. It is run without a shell")
      ->expected(1, -1)
      ->allow_extra_args()
      ->required();
}

}  // namespace numastream::command
