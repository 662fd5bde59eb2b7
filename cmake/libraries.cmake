# What the library depends on. The build, the installed CMake package and the pkg-config file all read these two lists.
# Their Debian packages are the group `library` of scripts/packages.txt.

# pkg-config modules, which only the library's own sources include.
set(numastream_modules tbb>=2021 libcrypto>=3 hwloc>=2 numa libhwy libhwy-contrib libxxhash libzstd zlib)
# One header of each header-only library that the public headers include.
set(numastream_headers tsl/robin_map.h concurrentqueue/concurrentqueue.h cereal/access.hpp)

set(numastream_missing "")
find_package(Threads QUIET)
find_package(PkgConfig QUIET)
pkg_check_modules(numastream_system QUIET IMPORTED_TARGET ${numastream_modules})
if(NOT numastream_system_FOUND)
  foreach(numastream_module IN LISTS numastream_modules)
    pkg_check_modules(numastream_one QUIET ${numastream_module})
    if(NOT numastream_one_FOUND)
      list(APPEND numastream_missing "the pkg-config module ${numastream_module}")
    endif()
  endforeach()
endif()

set(numastream_header_folders "")
foreach(numastream_header IN LISTS numastream_headers)
  string(MAKE_C_IDENTIFIER "NUMASTREAM_FOLDER_OF_${numastream_header}" numastream_folder)
  find_path(${numastream_folder} ${numastream_header})
  if(${numastream_folder})
    list(APPEND numastream_header_folders ${${numastream_folder}})
  else()
    list(APPEND numastream_missing ${numastream_header})
  endif()
endforeach()
if(NOT TARGET numastream::third_party_headers)
  add_library(numastream::third_party_headers INTERFACE IMPORTED)
  target_include_directories(numastream::third_party_headers INTERFACE ${numastream_header_folders})
endif()
list(JOIN numastream_missing ", " numastream_missing)

set(numastream_public_libraries Threads::Threads numastream::third_party_headers)
set(numastream_private_libraries PkgConfig::numastream_system)
