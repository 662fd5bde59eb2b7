find_package(Python3 REQUIRED COMPONENTS Interpreter)
list(JOIN numastream_sanitizer_flags " " flags)

foreach(suite Installed Debian Docs FetchPlan Dependencies)
  string(TOLOWER package.${suite} name)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/package_test.py ${suite})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900
    ENVIRONMENT "BUILD_FOLDER=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS} ${flags}")
endforeach()
# The first runs under AddressSanitizer too, since that build has the shared library.
set_tests_properties(package.debian package.docs package.fetchplan package.dependencies PROPERTIES LABELS unsanitized)

# So that clang-tidy checks the file.
add_library(users_job OBJECT EXCLUDE_FROM_ALL user/job.cpp)
target_link_libraries(users_job PRIVATE numastream)
