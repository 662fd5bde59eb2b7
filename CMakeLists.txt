cmake_minimum_required(VERSION 3.25)
project(numastream VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Java's stream API for C++20, aware of NUMA")

option(NUMASTREAM_INSTALL "Add the rules that install numastream" ${PROJECT_IS_TOP_LEVEL})
option(NUMASTREAM_STRICT "Compile the library and the command with strict warnings, as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, examples and benchmarks" ON)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_CXX_EXTENSIONS OFF)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
    # Plain -O2 is how most users build, so that is what is tested and measured.
    set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "" FORCE)
  endif()
  include(cmake/sanitizers.cmake)
endif()

include(GNUInstallDirs)
include(cmake/libraries.cmake)
if(numastream_missing)
  message(FATAL_ERROR "numastream cannot find ${numastream_missing}. With apt, run: scripts/install-packages library run")
endif()
find_package(nlohmann_json 3.11 REQUIRED)

function(numastream_warnings target)
  if(NUMASTREAM_STRICT)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Werror)
  endif()
endfunction()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/cluster/[^/]*$")
add_library(numastream ${library_sources})
add_library(numastream::numastream ALIAS numastream)
target_compile_features(numastream PUBLIC cxx_std_20)
target_compile_definitions(numastream PRIVATE NUMASTREAM_VERSION="${PROJECT_VERSION}")
target_include_directories(numastream
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE src)
target_link_libraries(numastream
  PUBLIC ${numastream_public_libraries}
  PRIVATE ${numastream_private_libraries} $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
set_target_properties(numastream PROPERTIES
  POSITION_INDEPENDENT_CODE ON VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
numastream_warnings(numastream)
# ThreadSanitizer cannot see how a prebuilt oneTBB hands over a task, and would report false races in the code around it.
set_source_files_properties(src/schedule/arena.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)

if(NUMASTREAM_INSTALL)
  include(cmake/install.cmake)
endif()
include(cmake/mpi.cmake)

if(PROJECT_IS_TOP_LEVEL)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(examples)
  endif()
  add_subdirectory(experiments)
  include(cmake/precompiled_headers.cmake)
  include(cmake/debian_package.cmake)
endif()
