include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/numastream)
install(TARGETS numastream EXPORT numastream-targets)
install(DIRECTORY include/numastream TYPE INCLUDE)
install(EXPORT numastream-targets NAMESPACE numastream:: DESTINATION ${package_folder})
write_basic_package_version_file(numastream-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/numastream-config.cmake cmake/libraries.cmake ${PROJECT_BINARY_DIR}/numastream-config-version.cmake
  DESTINATION ${package_folder})

# The pkg-config file finds the rest from its own place, so that any prefix works.
block()
  set(folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${folder} OUTPUT_VARIABLE to_headers)

  list(JOIN numastream_modules ", " modules)
  string(REPLACE ">=" " >= " modules "${modules}")
  # A static library brings all its dependencies to the link, with or without `pkg-config --static`.
  set(requires Requires)
  if(BUILD_SHARED_LIBS)
    set(requires Requires.private)
  endif()

  list(REMOVE_DUPLICATES numastream_header_folders)
  list(REMOVE_ITEM numastream_header_folders ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  list(TRANSFORM numastream_header_folders PREPEND -I)
  list(JOIN numastream_header_folders " " header_flags)

  configure_file(cmake/numastream.pc.in numastream.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/numastream.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endblock()
