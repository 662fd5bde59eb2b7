# A user's project, which the tests build against the installed package.
cmake_minimum_required(VERSION 3.25)
project(user CXX)
find_package(numastream 0.1 REQUIRED)

add_executable(unique_lines ../../../examples/cluster/unique_lines.cpp)
target_link_libraries(unique_lines PRIVATE numastream::mpi)

add_library(mistakes OBJECT mistakes.cpp)
target_compile_options(mistakes PRIVATE -fsyntax-only)
target_link_libraries(mistakes PRIVATE numastream::mpi)
