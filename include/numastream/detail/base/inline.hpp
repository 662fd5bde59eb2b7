#pragma once

/// Forces inlining between a source's loop and the user's callbacks, so that they become one loop even at -O2.
#define NUMASTREAM_INLINE __attribute__((always_inline))
