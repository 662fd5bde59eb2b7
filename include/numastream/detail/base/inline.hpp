#pragma once

/// For the code between a source's loop and the user's callbacks. It must all become one loop, even at -O2.
#define NUMASTREAM_INLINE __attribute__((always_inline))
