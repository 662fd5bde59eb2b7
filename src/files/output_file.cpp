#include "files/output_file.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <random>

namespace numastream::detail {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

/// The descriptor of this process that `path` stands for, or -1.
int own_descriptor(const fs::path& path) {
  std::error_code ignored;
  int descriptor = -1;
  if (fs::canonical(folder_of(path), ignored) != fs::canonical("/proc/self/fd", ignored) || ignored) return -1;
  const std::string name = path.filename();
  std::from_chars(name.data(), name.data() + name.size(), descriptor);
  return descriptor;
}

/// Follows links, even to a file that is not there yet, so that the link stays and its target is replaced.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code not_a_link;
  for (int links = 0; links < most_links; ++links) {
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link || own_descriptor(path) >= 0) break;
    path = folder_of(path) / next;
  }
  return path;
}

/// True for a file that was mounted on its own, as by `docker run -v file:file`. Nothing can be renamed onto one.
bool is_mount_point(const fs::path& path) {
  struct statx status{};
  return ::statx(AT_FDCWD, path.c_str(), 0, 0, &status) == 0 && (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

std::string unused_name_beside(const fs::path& target) {
  std::random_device random;
  return folder_of(target) / (".numastream-" + std::to_string(random()) + std::to_string(random()) + ".partial");
}

/// Creates a file that has no name, and so vanishes even after `kill -9`. File systems such as NFS cannot do that:
/// there it gets a hidden one, which is stored in `name`.
file create_beside(const fs::path& target, const std::string& path, mode_t mode, std::string& name) {
  int descriptor = ::open(folder_of(target).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
  if (descriptor >= 0) return {descriptor, path};
  std::string hidden = unused_name_beside(target);
  descriptor = ::open(hidden.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
  if (descriptor < 0) throw_system_error(path, {}, "cannot create a file in " + folder_of(target).string());
  name = std::move(hidden);
  return {descriptor, path};
}

/// Gives the new file the old one's owner and permissions, and never lets more people read it.
void inherit_access(const file& contents, const std::string& old_path, const struct stat& old) {
  const int descriptor = contents.descriptor();
  constexpr const char* acl_name = "system.posix_acl_access";
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t acl_size = ::getxattr(old_path.c_str(), acl_name, acl.data(), acl.size());
  ::fremovexattr(descriptor, acl_name);
  const bool same_group =
      (::fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
       ::fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0) &&
      (acl_size <= 0 || ::fsetxattr(descriptor, acl_name, acl.data(), static_cast<std::size_t>(acl_size), 0) == 0);
  // If this fails, as on FAT, the file keeps the owner-only mode that it was created with.
  ::fchmod(descriptor, old.st_mode & (same_group ? 0777U : 0707U));
}

/// Waits for a reader, as a plain `open` would, but can be stopped.
file open_named_pipe(const std::string& path, stop_check stop) {
  for (;; ::usleep(20'000)) {
    stop();
    const int descriptor = ::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor >= 0 || errno != ENXIO) return {descriptor, path};
  }
}

/// Linux's NFS client widens a write to its whole page, over what another host wrote there, unless it holds a lock on
/// part of the file. So each writer locks a byte of its own. Where that fails, there are no locks to heed.
void announce_writer(const file& contents, std::size_t writer) {
  struct flock one_byte{};
  one_byte.l_type = F_WRLCK;
  one_byte.l_start = (off_t{1} << 62U) + static_cast<off_t>(writer);
  one_byte.l_len = 1;
  ::fcntl(contents.descriptor(), F_OFD_SETLK, &one_byte);
}

}  // namespace

output_file::output_file(const std::string& path, stop_check stop) : stop_(stop), contents_(open(path)) {
  if (is_stream()) contents_.give_up_on(stop);
}

output_file::temporary_name::~temporary_name() {
  if (!text.empty()) ::unlink(text.c_str());
}

file output_file::open(const std::string& path) {
  const fs::path target = follow_links(path);
  if (const int descriptor = path == "-" ? STDOUT_FILENO : own_descriptor(target); descriptor >= 0) {
    if (descriptor == STDOUT_FILENO) std::fflush(stdout);
    return {::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), path == "-" ? "standard output" : std::string_view(path)};
  }
  struct stat old{};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (!exists && (errno != ENOENT || !target.has_filename())) throw_system_error(path, {}, "cannot create");
  if (exists && S_ISFIFO(old.st_mode) && stop_.possible()) return open_named_pipe(path, stop_);
  if (exists && !S_ISREG(old.st_mode)) return {::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY), path};
  if (exists && ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) {
    throw_system_error(path, {}, "cannot overwrite");
  }
  if (exists && is_mount_point(target)) {
    throw file_error(path, {}, "is a mount point, so it cannot be replaced in one step; mount its folder instead");
  }
  target_ = fs::absolute(target);
  file created = create_beside(target_, path, exists ? 0600 : 0666, temporary_.text);
  if (exists) inherit_access(created, target_, old);
  return created;
}

file output_file::scratch() const {
  temporary_name name;
  return create_beside(target_, contents_.path(), 0600, name.text);
}

bool output_file::give_name() {
  if (!temporary_.text.empty()) return true;
  std::string name = unused_name_beside(target_);
  if (::linkat(AT_FDCWD, contents_.descriptor_path().c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
    return false;
  temporary_.text = std::move(name);
  return true;
}

std::string output_file::share() {
  if (is_stream()) return {};
  if (!give_name()) throw_system_error(contents_.path(), {}, "cannot name the unfinished file");
  announce_writer(contents_, 0);
  return temporary_.text;
}

std::optional<file> output_file::join(const std::string& shared_name, const std::string& path, std::size_t writer) {
  const int descriptor = ::open(shared_name.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
  if (descriptor < 0) return std::nullopt;
  file opened(descriptor, path);
  announce_writer(opened, writer);
  return opened;
}

void flush_to_disk(const file& contents) {
  if (::fsync(contents.descriptor()) != 0) throw_system_error(contents.path(), {}, "cannot write to disk");
}

void output_file::commit() {
  if (is_stream()) return;
  const std::string& path = contents_.path();
  flush_to_disk(contents_);
  stop_();
  // Nothing may throw once the file is in place.
  const fs::path folder = folder_of(target_);
  // A link cannot replace a file, so it takes a rename as well.
  if (!give_name()) throw_system_error(path, {}, "cannot name the finished file");
  if (::rename(temporary_.text.c_str(), target_.c_str()) != 0) throw_system_error(path, {}, "cannot replace");
  temporary_.text.clear();
  // The file is in place by now, so a folder that cannot be read or synced is no reason to report failure.
  if (const int entries = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); entries >= 0) {
    ::fsync(entries);
    ::close(entries);
  }
}

}  // namespace numastream::detail
