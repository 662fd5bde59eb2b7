include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/numastream)
install(TARGETS numastream EXPORT numastream-targets)
install(DIRECTORY include/numastream TYPE INCLUDE)
install(EXPORT numastream-targets NAMESPACE numastream:: DESTINATION ${package_folder})
write_basic_package_version_file(numastream-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/numastream-config.cmake cmake/libraries.cmake ${PROJECT_BINARY_DIR}/numastream-config-version.cmake
  DESTINATION ${package_folder})
