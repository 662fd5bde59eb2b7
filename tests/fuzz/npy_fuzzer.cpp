// Any bytes are either a .npy file or a file_error.

#include "fuzz_input.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  using namespace numastream::detail;
  const file input = file_holding({data, size});
  for (const bool flatten : {false, true}) {
    try {
      read_both_ways(open_npy_file(input.descriptor_path(), {}, {.flatten = flatten}), {data, size});
    } catch (const numastream::file_error& refusal) {
      if (!refusal.offset()) std::abort();
    }
  }
  return 0;
}
