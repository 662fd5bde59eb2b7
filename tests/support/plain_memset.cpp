// For ThreadSanitizer builds. oneTBB recycles an ended thread's state through an allocator of its own, unseen by the
// sanitizer, and clears it with memset, which the sanitizer intercepts and then reports as a race. With this memset,
// prebuilt libraries are unseen throughout. Instrumented code calls __tsan_memset instead, and is still checked.
#include <cstddef>

extern "C" void* __memset_chk(void* bytes, int value, std::size_t size, std::size_t room);

extern "C" void* memset(void* bytes, int value, std::size_t size) { return __memset_chk(bytes, value, size, size); }
