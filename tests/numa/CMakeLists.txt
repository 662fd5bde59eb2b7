# These need several real nodes, so they run only in a guest: each suite in the layout that its name starts with.
if(NUMASTREAM_SANITIZE)
  return()
endif()
numastream_test_program(numa_tests)
numastream_guest_test(numa.paper paper numa_tests --gtest_filter=paper*)
numastream_guest_test(numa.uneven uneven numa_tests --gtest_filter=uneven*)
