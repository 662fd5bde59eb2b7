#include "numastream/detail/memory/spill_file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "memory/file.hpp"
#include "numastream/detail/memory/budget.hpp"
#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {
namespace {

constexpr std::string_view advice = ". TMPDIR or the executor's `spill_folder` option chooses another folder";

template <class Action>
auto with_advice(const Action& action) {
  try {
    return action();
  } catch (const file_error& failure) {
    throw error(failure.what() + std::string(advice));
  }
}

// O_TMPFILE would do this in one step, but NFS and some other file systems of clusters lack it.
file open_unlinked(const std::string& folder) {
  std::string name = folder + "/numastream-XXXXXX";
  const std::string description = "spill file in " + folder;
  const int descriptor = ::mkostemp(name.data(), O_CLOEXEC);
  if (descriptor >= 0) ::unlink(name.c_str());
  return {descriptor, description};
}

bool lies_in_memory(const file& opened) {
  struct statfs system{};
  return ::fstatfs(opened.descriptor(), &system) == 0 && system.f_type == TMPFS_MAGIC;
}

std::uint64_t largest_file() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

}  // namespace

struct spill_file::state {
  explicit state(const std::string& folder) : opened(open_unlinked(folder)) {}

  file opened;
  bool in_memory = lies_in_memory(opened);
  std::uint64_t largest = largest_file();
  std::atomic<std::uint64_t> size = 0;
};

spill_file::spill_file(const run& owner)
    : state_(with_advice([&] {
        const std::optional<executor>& chosen = owner.settings().executor;
        return std::make_unique<state>((chosen ? *chosen : executor::standard()).spill_folder());
      })) {}

spill_file::spill_file(spill_file&& other) noexcept = default;
spill_file& spill_file::operator=(spill_file&& other) noexcept = default;
spill_file::~spill_file() = default;

std::uint64_t spill_file::append(std::span<const std::byte> data) {
  const std::uint64_t offset = state_->size.fetch_add(data.size());
  const std::uint64_t end = offset + data.size();
  if (state_->in_memory && end / unchecked_bytes != offset / unchecked_bytes) {
    require_room(data.size() + (4 * unchecked_bytes), "a " + state_->opened.path() + ", which is a tmpfs,");
  }
  with_advice([&] {
    // The kernel would answer such a write with a signal that ends the process.
    if (end > state_->largest) state_->opened.fail(offset, "cannot write: past the limit on file size (ulimit -f)");
    state_->opened.write_at(offset, data);
  });
  return offset;
}

void spill_file::read(std::uint64_t offset, std::span<std::byte> into) const { state_->opened.read_at(offset, into); }

void spill_file::discard(std::uint64_t offset, std::size_t size) noexcept {
  ::fallocate(state_->opened.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(size));
}

}  // namespace numastream::detail
