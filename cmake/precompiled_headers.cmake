# Precompiled headers shorten a whole build, but hide a missing #include. So scripts/lint uses them for the tests only.
set(NUMASTREAM_PRECOMPILE "" CACHE STRING "The parts to build with precompiled headers: a list of library, command, tests")

set(library_headers <algorithm> <array> <atomic> <chrono> <filesystem> <functional> <map> <memory> <mutex> <optional>
  <span> <string> <thread> <vector>)
set(user_headers ${library_headers} <fstream> <iostream> <random> <set> <numastream/numastream.hpp>)

# A precompiled header suits only the options that it was made with.
function(numastream_exempt_sources_with_options target)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder} NORMALIZE)
    get_source_file_property(options ${source} DIRECTORY ${folder} COMPILE_OPTIONS)
    if(options)
      set_source_files_properties(${source} DIRECTORY ${folder} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()

if(library IN_LIST NUMASTREAM_PRECOMPILE)
  target_precompile_headers(numastream PRIVATE ${library_headers})
  numastream_exempt_sources_with_options(numastream)
endif()

if(command IN_LIST NUMASTREAM_PRECOMPILE)
  target_precompile_headers(numastream_lab PRIVATE ${user_headers} <fmt/format.h> <nlohmann/json.hpp>)
endif()

if(tests IN_LIST NUMASTREAM_PRECOMPILE AND BUILD_TESTING)
  file(CONFIGURE OUTPUT test_headers.cpp CONTENT "")
  add_library(test_headers OBJECT ${PROJECT_BINARY_DIR}/test_headers.cpp)
  target_link_libraries(test_headers PRIVATE numastream GTest::gmock)
  target_precompile_headers(test_headers PRIVATE ${user_headers} <gmock/gmock.h>)

  get_target_property(usual_options test_headers COMPILE_OPTIONS)
  get_property(programs GLOBAL PROPERTY numastream_test_programs)
  foreach(program IN LISTS programs)
    get_target_property(options ${program} COMPILE_OPTIONS)
    if((NOT options AND NOT usual_options) OR options STREQUAL usual_options)
      target_precompile_headers(${program} REUSE_FROM test_headers)
      # MPI adds this to some of them.
      target_compile_options(${program} PRIVATE -pthread)
      numastream_exempt_sources_with_options(${program})
    endif()
  endforeach()
  target_compile_options(test_headers PRIVATE -pthread)
endif()
