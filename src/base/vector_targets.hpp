#pragma once

// Include this before Highway. Its dispatch is an inline function that depends on the targets, so all files must agree.
// Scalable vectors cannot be kept in arrays, and SSSE3 would add only build time.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
