# Built on request, by scripts/benchmark. The peers get every advantage, and numastream runs both with and without.
find_package(benchmark REQUIRED)
function(suite_program name source)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE numastream::numastream benchmark::benchmark ${numastream_private_libraries})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

suite_program(suite_numastream numastream.cpp)
suite_program(suite_numastream_native numastream.cpp -O3 -march=native)
suite_program(suite_stations ${PROJECT_SOURCE_DIR}/examples/stations.cpp)
suite_program(suite_stations_native ${PROJECT_SOURCE_DIR}/examples/stations.cpp -O3 -march=native)
suite_program(suite_files files.cpp)
suite_program(suite_onetbb onetbb.cpp -O3 -march=native)
file(GLOB sweep_sources CONFIGURE_DEPENDS sweep/*.cpp)
# Where a loop of four instructions happens to lie can halve its speed, which would flatter the pipeline.
suite_program(suite_sweep "${sweep_sources}" -falign-loops=32)
set_target_properties(suite_numastream_native suite_stations suite_stations_native PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
