#pragma once

// For tests that a sanitizer would distort, such as those of peak memory, or slow down too much at their full size:
//
//   if (support::sanitized) GTEST_SKIP() << "the sanitizer's own memory would count";
namespace support {

#ifdef NUMASTREAM_THREAD_SANITIZER
inline constexpr bool thread_sanitized = true;
#else
inline constexpr bool thread_sanitized = false;
#endif

#ifdef NUMASTREAM_ADDRESS_SANITIZER
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = thread_sanitized;
#endif

}  // namespace support
