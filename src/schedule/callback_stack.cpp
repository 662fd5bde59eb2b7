#include "schedule/callback_stack.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "machine/pages.hpp"

// AddressSanitizer must be told of a change of stack. These are null in a program without it.
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** old_bottom, std::size_t* old_size);
}

namespace numastream::detail {
namespace {

std::size_t own_stack_bytes() noexcept {
  pthread_attr_t attributes;
  std::size_t bytes = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return bytes;
  pthread_attr_getstacksize(&attributes, &bytes);
  pthread_attr_destroy(&attributes);
  return bytes;
}

/// Empty if the thread's own stack will do, or if there is no room for another.
class spare_stack {
 public:
  explicit spare_stack(std::size_t bytes) noexcept : bytes_(bytes) {
    if (own_stack_bytes() >= bytes) return;
    void* const mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED) return;
    mprotect(mapping, page_bytes(), PROT_NONE);  // An overflow must fault.
    bottom_ = mapping;
  }
  spare_stack(const spare_stack&) = delete;
  spare_stack& operator=(const spare_stack&) = delete;
  // A task that calls `exit` is still on this stack when the thread's objects are destroyed.
  ~spare_stack() {
    if (bottom_ != nullptr && task_ == nullptr) munmap(bottom_, bytes_);
  }

  void call(void (*task)() noexcept) noexcept {
    if (bottom_ == nullptr || task_ != nullptr) return task();
    task_ = task;
    entered = this;
    ucontext_t back;
    ucontext_t there;
    void* sanitizer_state = nullptr;
    getcontext(&there);
    there.uc_stack = {.ss_sp = bottom_, .ss_flags = 0, .ss_size = bytes_};
    there.uc_link = &back;
    makecontext(&there, run_task, 0);
    // This returns again when the task has. AddressSanitizer would print a warning about swapcontext.
    getcontext(&back);
    if (task_ != nullptr) {
      if (is_sanitized()) __sanitizer_start_switch_fiber(&sanitizer_state, bottom_, bytes_);
      setcontext(&there);
    }
    if (is_sanitized()) __sanitizer_finish_switch_fiber(sanitizer_state, nullptr, nullptr);
  }

 private:
  static bool is_sanitized() noexcept { return __sanitizer_start_switch_fiber != nullptr; }

  static void run_task() noexcept {
    const void* old_bottom = nullptr;
    std::size_t old_bytes = 0;
    if (is_sanitized()) __sanitizer_finish_switch_fiber(nullptr, &old_bottom, &old_bytes);
    entered->task_();
    entered->task_ = nullptr;
    if (is_sanitized()) __sanitizer_start_switch_fiber(nullptr, old_bottom, old_bytes);
  }

  static inline thread_local spare_stack* entered = nullptr;  // makecontext cannot pass a pointer.

  std::size_t bytes_;
  void* bottom_ = nullptr;
  void (*volatile task_)() noexcept = nullptr;
};

}  // namespace

void call_with_stack(std::size_t bytes, void (*task)() noexcept) noexcept {
  thread_local spare_stack stack(bytes);
  stack.call(task);
}

}  // namespace numastream::detail
