# A user's project, which the tests copy out of the checkout. Each .cpp file is a program.
cmake_minimum_required(VERSION 3.25)
project(user CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(numastream GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(numastream)
else()
  find_package(numastream 0.1 REQUIRED)
endif()

include(CTest)
if(NOT BUILD_TESTING)
  message(FATAL_ERROR "numastream has switched off this project's tests")
endif()

file(GLOB sources *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE numastream::numastream)
endforeach()
