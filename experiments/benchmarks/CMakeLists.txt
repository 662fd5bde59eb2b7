find_package(benchmark REQUIRED)

# Each file is a whole program, named benchmark_<file>, built as a user would build: plain -O2, for any processor.
file(GLOB programs CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  add_executable(benchmark_${name} ${source})
  target_link_libraries(benchmark_${name} PRIVATE numastream::numastream benchmark::benchmark ${numastream_private_libraries})
  set_target_properties(benchmark_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endforeach()
