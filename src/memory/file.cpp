#include "memory/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <system_error>

namespace numastream {

file_error::file_error(const std::string& path, std::optional<std::uint64_t> offset, std::string_view cause)
    : error(path + (offset ? ": byte " + std::to_string(*offset) : "") + ": " + std::string(cause)),
      path_size_(std::min(path.size(), path.find('\0'))),
      offset_(offset) {}

namespace detail {
namespace {

bool ready_within(int descriptor, short event, int milliseconds) {
  pollfd request{.fd = descriptor, .events = event, .revents = 0};
  return ::poll(&request, 1, milliseconds) > 0;
}

/// Without O_NONBLOCK, opening a named pipe waits for its writer, and nothing could stop the run meanwhile. With it, a
/// file on which another process holds a lease is refused, and that wait has a limit.
int open_to_read(const std::string& path) {
  constexpr int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY;
  const int descriptor = ::open(path.c_str(), flags | O_NONBLOCK);
  if (descriptor >= 0 || errno != EWOULDBLOCK) return descriptor;
  return static_cast<int>(TEMP_FAILURE_RETRY(::open(path.c_str(), flags)));
}

}  // namespace

void throw_system_error(const std::string& path, std::optional<std::uint64_t> offset, std::string_view action) {
  const std::string reason = std::generic_category().message(errno);
  throw file_error(path, offset, std::string(action) + ": " + reason);
}

file::file(int descriptor, std::string_view path) : descriptor_(descriptor), path_(path) {
  if (descriptor < 0) throw_system_error(path_, {}, "cannot open");
}

file::owned_descriptor::~owned_descriptor() {
  if (number >= 0) ::close(number);
}

file file::open_stream(const std::string& path) {
  file opened = names_standard_input(path) ? file(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "standard input")
                                           : file(open_to_read(path), path);
  if (S_ISDIR(opened.status().st_mode)) opened.fail({}, "is a directory, not a file");
  return opened;
}

file file::open_regular(const std::string& path) {
  file opened = open_stream(path);
  if (!S_ISREG(opened.status().st_mode)) {
    opened.fail({}, "is a pipe or a device, but records are read from a regular file");
  }
  return opened;
}

struct stat file::status() const {
  struct stat result{};
  if (::fstat(descriptor(), &result) != 0) throw_system_error(path_, {}, "cannot examine");
  return result;
}

std::string file::descriptor_path() const { return "/proc/self/fd/" + std::to_string(descriptor()); }

void file::bypass_page_cache() const {
  if (::fcntl(descriptor(), F_SETFL, O_DIRECT) != 0) throw_system_error(path_, {}, "cannot be read with O_DIRECT");
}

bool file::should_retry(short event) const {
  if (errno != EAGAIN) return errno == EINTR;
  ready_within(descriptor(), event, -1);
  return true;
}

std::size_t file::read_up_to(std::uint64_t offset, std::span<std::byte> into, std::size_t needed) const {
  std::size_t done = 0;
  while (done < needed) {
    const ssize_t got = ::pread(descriptor(), &into[done], into.size() - done, static_cast<off_t>(offset + done));
    if (got == 0) break;
    if (got > 0) {
      done += static_cast<std::size_t>(got);
    } else if (!should_retry(POLLIN)) {
      throw_system_error(path_, offset + done, "cannot read");
    }
  }
  return done;
}

void file::read_at(std::uint64_t offset, std::span<std::byte> into, std::size_t needed) const {
  const std::size_t got = read_up_to(offset, into, needed);
  if (got < needed) fail(offset + got, "truncated to " + std::to_string(size()) + " bytes after it was opened");
  // A write sets the file's time before it changes any byte, so one that this read saw shows by now.
  if (stamp_) stamp_->check(*this);
}

std::size_t file::read_next(std::uint64_t offset, std::span<std::byte> into) const {
  for (;;) {
    const ssize_t got = ::read(descriptor(), into.data(), into.size());
    if (got >= 0 && stamp_) stamp_->check(*this);
    if (got >= 0) return static_cast<std::size_t>(got);
    if (!should_retry(POLLIN)) throw_system_error(path_, offset, "cannot read");
  }
}

bool file::readable_within(int milliseconds) const { return ready_within(descriptor(), POLLIN, milliseconds); }

void file::write(std::uint64_t offset, byte_span bytes, bool positioned) const {
  while (!bytes.empty()) {
    std::size_t size = bytes.size();
    if (stop_.possible()) {
      // A pipe that is ready takes this much without blocking.
      size = std::min<std::size_t>(size, PIPE_BUF);
      for (stop_(); !ready_within(descriptor(), POLLOUT, 20);) stop_();
    }
    const ssize_t put = positioned ? ::pwrite(descriptor(), bytes.data(), size, static_cast<off_t>(offset))
                                   : ::write(descriptor(), bytes.data(), size);
    if (put >= 0) {
      offset += static_cast<std::uint64_t>(put);
      bytes = bytes.subspan(static_cast<std::size_t>(put));
    } else if (!should_retry(POLLOUT)) {
      throw_system_error(path_, offset, "cannot write");
    }
  }
}

void file::fail(std::optional<std::uint64_t> offset, std::string_view cause) const {
  throw file_error(path_, offset, cause);
}

}  // namespace detail
}  // namespace numastream
