include(../guest/guest_test.cmake)

add_executable(tune_subject tune_subject.cpp)
target_link_libraries(tune_subject PRIVATE numastream ${numastream_private_libraries})

numastream_test_program(command_tests)
target_sources(command_tests PRIVATE run_command.cpp)
target_link_libraries(command_tests PRIVATE numastream_lab)
target_compile_definitions(command_tests PRIVATE
  NUMASTREAM_COMMAND="$<TARGET_FILE:numastream_command>" TUNE_SUBJECT="$<TARGET_FILE:tune_subject>")
add_dependencies(command_tests numastream_command tune_subject)

gtest_discover_tests(command_tests DISCOVERY_MODE PRE_TEST TEST_FILTER "-*_guest.*" PROPERTIES TIMEOUT 300)
foreach(layout paper uneven)
  numastream_guest_test(command.in_the_${layout}_guest ${layout} command_tests "--gtest_filter=${layout}_guest.*")
endforeach()
