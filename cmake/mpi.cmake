# numastream::mpi, the library behind <numastream/cluster.hpp>. -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON leaves it out.
find_package(MPI 3 QUIET COMPONENTS CXX GLOBAL)
if(NOT MPI_CXX_FOUND)
  message(STATUS "MPI was not found, so numastream::mpi is not built")
  return()
endif()

file(GLOB cluster_sources CONFIGURE_DEPENDS src/cluster/*.cpp)
add_library(numastream_mpi ${cluster_sources})
add_library(numastream::mpi ALIAS numastream_mpi)
target_include_directories(numastream_mpi PRIVATE src)
# The C++ bindings have left the standard, and are a library of their own.
target_compile_definitions(numastream_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(numastream_mpi PUBLIC numastream MPI::MPI_CXX)
set_target_properties(numastream_mpi PROPERTIES EXPORT_NAME mpi INSTALL_RPATH $ORIGIN
  POSITION_INDEPENDENT_CODE ON VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
numastream_warnings(numastream_mpi)

# An export of its own, so that the core's package works where there is no MPI.
if(NUMASTREAM_INSTALL)
  install(TARGETS numastream_mpi EXPORT numastream-mpi-targets)
  install(EXPORT numastream-mpi-targets NAMESPACE numastream:: DESTINATION ${package_folder})
  install(FILES cmake/numastream-mpi.cmake DESTINATION ${package_folder})
elseif(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(numastream_mpi PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
