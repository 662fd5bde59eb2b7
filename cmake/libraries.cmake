# What the library depends on, with the least version of each. The build, the installed CMake package and the pkg-config
# file all read this. The Debian packages are the group `library` of scripts/packages.txt.

# pkg-config modules, which only the library's own sources include.
set(numastream_modules
  tbb>=2021.4 libcrypto>=3.0 hwloc>=2.1 numa>=2.0.12 libhwy>=1.0.3 libhwy-contrib>=1.0.3
  libxxhash>=0.8.1 libzstd>=1.4 zlib>=1.2.11)

set(numastream_missing "")

# The public headers are templates, so a user's compiler must be as recent as the library's.
set(numastream_least_GNU 12)
set(numastream_least_Clang 17)
set(numastream_least "${numastream_least_${CMAKE_CXX_COMPILER_ID}}")
if(numastream_least AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS numastream_least)
  list(APPEND numastream_missing
    "${CMAKE_CXX_COMPILER_ID} C++ ${numastream_least} or later (found ${CMAKE_CXX_COMPILER_VERSION})")
endif()

# Unless told to be quiet, pkg-config prints the reason: the version that it found, or a module that this one needs.
function(numastream_note_if_missing module)
  set(quiet "")
  if(numastream_FIND_QUIETLY)
    set(quiet QUIET)
  endif()
  pkg_check_modules(numastream_one ${quiet} ${module})
  if(NOT numastream_one_FOUND)
    string(REPLACE ">=" " " module ${module})
    set(numastream_missing ${numastream_missing} "the pkg-config module ${module} or later" PARENT_SCOPE)
  endif()
endfunction()

find_package(Threads QUIET)
find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND numastream_missing pkg-config)
else()
  pkg_check_modules(numastream_system QUIET IMPORTED_TARGET ${numastream_modules})
  if(NOT numastream_system_FOUND)
    foreach(numastream_module IN LISTS numastream_modules)
      numastream_note_if_missing(${numastream_module})
    endforeach()
  endif()
endif()

# A header-only library that the public headers include. Further arguments are subfolders in which to look.
set(numastream_header_folders "")
macro(numastream_find_headers library least header)
  string(MAKE_C_IDENTIFIER "NUMASTREAM_FOLDER_OF_${header}" numastream_folder)
  find_path(${numastream_folder} ${header} PATH_SUFFIXES ${ARGN})
  if(${numastream_folder})
    list(APPEND numastream_header_folders ${${numastream_folder}})
  else()
    list(APPEND numastream_missing "${library} ${least} or later (no ${header})")
  endif()
endmacro()

numastream_find_headers(cereal 1.3 cereal/version.hpp)
numastream_find_headers(concurrentqueue 1.0 concurrentqueue.h concurrentqueue/moodycamel concurrentqueue moodycamel)

if(NOT TARGET numastream::third_party_headers)
  add_library(numastream::third_party_headers INTERFACE IMPORTED)
  target_include_directories(numastream::third_party_headers INTERFACE ${numastream_header_folders})
endif()
list(JOIN numastream_missing ", " numastream_missing)

set(numastream_public_libraries Threads::Threads numastream::third_party_headers)
set(numastream_private_libraries PkgConfig::numastream_system)
