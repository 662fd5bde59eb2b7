# libFuzzer targets, which need Clang. docs/file-format.md says how to run them.
option(NUMASTREAM_FUZZ "Build the fuzzers of the file parsers" OFF)
if(NOT NUMASTREAM_FUZZ)
  return()
endif()

set(parser_sources
  byte_order element_type io_buffer npy_format pack pack_statistics
  record_cursor record_file stored_format unpack unpack_kernels)
list(TRANSFORM parser_sources REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/files/\\0.cpp")
add_library(fuzzed_parsers OBJECT ${parser_sources} ${PROJECT_SOURCE_DIR}/src/memory/file.cpp
  ${PROJECT_SOURCE_DIR}/src/memory/file_stamp.cpp)
target_compile_features(fuzzed_parsers PUBLIC cxx_std_20)
target_include_directories(fuzzed_parsers PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(fuzzed_parsers PUBLIC -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_definitions(fuzzed_parsers PUBLIC _GLIBCXX_ASSERTIONS)
target_link_options(fuzzed_parsers PUBLIC -fsanitize=fuzzer,address,undefined)
target_link_libraries(fuzzed_parsers PUBLIC PkgConfig::numastream_system)

foreach(fuzzer stored_fuzzer npy_fuzzer)
  add_executable(${fuzzer} ${fuzzer}.cpp)
  target_link_libraries(${fuzzer} PRIVATE fuzzed_parsers)
endforeach()
