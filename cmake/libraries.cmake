# What a program that links numastream needs. Both the build and the installed package read this file.
find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
find_package(tsl-robin-map REQUIRED)
find_path(NUMASTREAM_CONCURRENTQUEUE concurrentqueue/concurrentqueue.h REQUIRED)
find_package(cereal REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(numastream_system REQUIRED QUIET IMPORTED_TARGET
  hwloc numa libhwy libhwy-contrib libxxhash libzstd zlib)

set(numastream_public_libraries Threads::Threads tsl::robin_map cereal::cereal)
set(numastream_private_libraries TBB::tbb OpenSSL::Crypto PkgConfig::numastream_system)
