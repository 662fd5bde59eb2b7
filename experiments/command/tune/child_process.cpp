#include "command/tune/child_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <future>
#include <system_error>

#include "command/support/progress.hpp"

namespace numastream::command {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : variables) entries.push_back(name + "=" + value);
  return entries;
}

pid_t spawn(std::vector<std::string> arguments, std::vector<std::string> environment, const child_files& files) {
  const std::vector<char*> argv = null_terminated(arguments);
  const std::vector<char*> envp = null_terminated(environment);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, files.input.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, files.log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, argv[0], &actions, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw std::system_error(failure, std::generic_category(), "cannot run " + arguments[0]);
  return child;
}

std::string last_line_of(const std::filesystem::path& log) {
  std::ifstream file(log, std::ios::ate);
  file.seekg(std::max<std::streamoff>(file.tellg() - std::streamoff{200}, 0));
  std::string last;
  for (std::string line; std::getline(file, line);) {
    if (!line.empty()) last = line;
  }
  return last;
}

}  // namespace

child_outcome run_child(const std::vector<std::string>& arguments, const std::map<std::string, std::string>& variables,
                        const child_files& files, std::optional<double> timeout_seconds) {
  std::vector<std::string> environment = environment_with(variables);
  const stopwatch watch;
  const pid_t child = spawn(arguments, std::move(environment), files);
  // A thread notes the moment of the exit. It leaves the child unreaped, so that its id stays safe to kill.
  siginfo_t end{};
  std::future<double> seconds = std::async(std::launch::async, [&] {
    while (waitid(P_PID, static_cast<id_t>(child), &end, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
    }
    return watch.seconds();
  });
  const auto overdue = [&](double elapsed) { return timeout_seconds && elapsed > *timeout_seconds; };
  while (seconds.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (interruption() == 0 && !overdue(watch.seconds())) continue;
    kill(-child, SIGKILL);
    kill(child, SIGKILL);  // in case it has left its group
  }
  waitpid(child, nullptr, 0);

  child_outcome outcome{.seconds = seconds.get(), .timed_out = false, .failure = ""};
  if (overdue(outcome.seconds))
    return {outcome.seconds, true, fmt::format("not finished after {:g} s", *timeout_seconds)};
  if (end.si_code == CLD_EXITED && end.si_status == 0) return outcome;
  outcome.failure = end.si_code == CLD_EXITED ? fmt::format("exit status {}", end.si_status) : strsignal(end.si_status);
  if (const std::string line = last_line_of(files.log); !line.empty()) outcome.failure += ": " + line;
  return outcome;
}

}  // namespace numastream::command
