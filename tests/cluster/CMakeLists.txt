# ThreadSanitizer cannot see how a prebuilt Open MPI synchronises.
if(NOT TARGET numastream_mpi OR NUMASTREAM_SANITIZE STREQUAL thread)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)

numastream_test_program(cluster_tests)
target_sources(cluster_tests PRIVATE world.cpp)
target_link_libraries(cluster_tests PRIVATE numastream::mpi)
# Each pipeline is compiled twice, for one process and for many.
target_compile_options(cluster_tests PRIVATE -O0)

# The test below builds this as a user would.
add_executable(example_unique_lines EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cluster/unique_lines.cpp)
target_link_libraries(example_unique_lines PRIVATE numastream::mpi)

find_package(benchmark REQUIRED)
add_executable(benchmark_ranks EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/experiments/benchmarks/cluster/ranks.cpp)
target_link_libraries(benchmark_ranks PRIVATE numastream::mpi benchmark::benchmark)
set_target_properties(benchmark_ranks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

foreach(count 1 2 3 5)
  add_test(NAME cluster.with_${count}_ranks
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/ranks ${count} $<TARGET_FILE:cluster_tests>)
  set_tests_properties(cluster.with_${count}_ranks PROPERTIES TIMEOUT 240 SKIP_RETURN_CODE 77 PROCESSORS ${count})
endforeach()
# Three ranks have a first, a middle and a last, and so take every path.
set_tests_properties(cluster.with_1_ranks cluster.with_2_ranks cluster.with_5_ranks PROPERTIES LABELS unsanitized)

add_test(NAME cluster.users_programs COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/programs_test.py)
set_tests_properties(cluster.users_programs PROPERTIES TIMEOUT 600 LABELS unsanitized
  ENVIRONMENT "BUILD_FOLDER=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER}")
