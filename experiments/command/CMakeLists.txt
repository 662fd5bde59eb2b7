find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)

# Everything but main() is a library, so that tests can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(numastream_lab STATIC ${sources})
target_include_directories(numastream_lab PUBLIC ${PROJECT_SOURCE_DIR}/experiments)
target_compile_definitions(numastream_lab PRIVATE NUMASTREAM_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
target_link_libraries(numastream_lab
  PUBLIC numastream CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE ${numastream_private_libraries})
numastream_warnings(numastream_lab)

add_executable(numastream_command main.cpp)
target_link_libraries(numastream_command PRIVATE numastream_lab)
set_target_properties(numastream_command PROPERTIES
  OUTPUT_NAME numastream
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
numastream_warnings(numastream_command)
install(TARGETS numastream_command)
