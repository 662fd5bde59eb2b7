# `cpack` in the build folder makes one .deb of the library, its headers and the command.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The numastream maintainers" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The library, its headers and the numastream command.")

# It depends on what users compile against, and on the shared libraries that its programs load.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/packages.txt)
file(STRINGS scripts/packages.txt packages REGEX "^library ")
list(TRANSFORM packages REPLACE "^library +([^ ]+).*" "\\1")
list(JOIN packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
if(TARGET numastream_mpi)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libopenmpi-dev)
endif()
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)

include(CPack)
