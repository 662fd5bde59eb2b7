# The installed package's half of mpi.cmake.
find_package(MPI 3 QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  include(${CMAKE_CURRENT_LIST_DIR}/numastream-mpi-targets.cmake)
  set(numastream_mpi_FOUND TRUE)
endif()
