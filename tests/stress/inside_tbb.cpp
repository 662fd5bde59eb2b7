#include "stress/inside_tbb.hpp"

#include <oneapi/tbb/parallel_for.h>

namespace stress {

void unseen_parallel_for(int count, void (*body)(const void*, int), const void* context) {
  tbb::parallel_for(0, count, [=](int index) { body(context, index); });
}

}  // namespace stress
