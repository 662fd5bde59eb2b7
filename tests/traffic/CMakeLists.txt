# These run only in a guest, where a plugin of QEMU counts the traffic between nodes.
if(NUMASTREAM_SANITIZE)
  return()
endif()
numastream_test_program(traffic_tests)
add_dependencies(traffic_tests traffic_plugin)
numastream_guest_test(traffic.targets traffic traffic_tests --gtest_filter=-york*)
