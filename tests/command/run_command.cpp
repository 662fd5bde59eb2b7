#include "run_command.hpp"

#include <gmock/gmock.h>
#include <hwloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <sstream>
#include <thread>

#include "support/deny_system_calls.hpp"

pid_t command_test::start(const std::string& words, const std::vector<std::string>& more) {
  std::istringstream line("numastream " + words);
  std::vector<std::string> arguments(std::istream_iterator<std::string>(line), {});
  arguments.insert(arguments.end(), more.begin(), more.end());
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](std::string& word) { return word.data(); });

  std::fflush(nullptr);
  const pid_t child = fork();
  if (child != 0) return child;
  std::filesystem::current_path(folder.path());
  if (std::freopen("stdout", "w", stdout) != nullptr && std::freopen("stderr", "w", stderr) != nullptr) {
    before_exec();
    execv(NUMASTREAM_COMMAND, argv.data());
  }
  _exit(127);
}

int command_test::finish(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  out = read("stdout");
  err = read("stderr");
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

nlohmann::json command_test::run_for_json(const std::string& words, const std::vector<std::string>& more) {
  const std::size_t name_end = std::min(words.find(' '), words.size());
  EXPECT_EQ(run(words.substr(0, name_end) + " --json" + words.substr(name_end), more), 0);
  EXPECT_EQ(err, "");
  return nlohmann::json::parse(out);
}

void command_test::expect_refusal(const std::string& words, const std::string& cause,
                                  const std::vector<std::string>& more) {
  SCOPED_TRACE(words);
  EXPECT_THAT(run(words, more), testing::AnyOf(1, 2));
  EXPECT_THAT(err, testing::HasSubstr(cause));
  EXPECT_EQ(std::ranges::count(err, '\n'), 1) << err;
}

std::string command_test::read(const std::filesystem::path& name) const {
  std::ifstream file(folder.path() / name);
  return {std::istreambuf_iterator<char>(file), {}};
}

void command_test::await_lines(const std::filesystem::path& name, int lines) const {
  for (int waits = 0; std::ranges::count(read(name), '\n') < lines; ++waits) {
    ASSERT_LT(waits, 6000) << name << " stays short";
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

void command_test::write_machine(const char* description) const {
  hwloc_topology_t machine = nullptr;
  hwloc_topology_init(&machine);
  if (description != nullptr) EXPECT_EQ(hwloc_topology_set_synthetic(machine, description), 0);
  EXPECT_EQ(hwloc_topology_load(machine), 0);
  EXPECT_EQ(hwloc_topology_export_xml(machine, (folder.path() / "machine.xml").c_str(), 0), 0);
  hwloc_topology_destroy(machine);
}

void command_test::deny_numa_calls() { before_exec = support::deny_numa_system_calls; }

const nlohmann::json& the_one(const nlohmann::json& list, const nlohmann::json& fields) {
  const auto matches = [&](const nlohmann::json& item) {
    nlohmann::json patched = item;
    patched.update(fields);
    return patched == item;
  };
  if (std::count_if(list.begin(), list.end(), matches) != 1)
    throw std::runtime_error("not exactly one " + fields.dump() + " in " + list.dump());
  return *std::find_if(list.begin(), list.end(), matches);
}
