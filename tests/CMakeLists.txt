find_package(GTest REQUIRED GLOBAL)
include(GoogleTest)

if(NUMASTREAM_SANITIZE STREQUAL thread)
  add_library(plain_memset OBJECT support/plain_memset.cpp)
  target_compile_options(plain_memset PRIVATE -fno-sanitize=thread -fno-builtin)
  link_libraries(plain_memset)
endif()

# One test program from the *_test.cpp files of the calling folder. Tests may include the library's private headers.
function(numastream_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name} ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE
    numastream GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json ${numastream_private_libraries})
  set_property(GLOBAL APPEND PROPERTY numastream_test_programs ${name})
endfunction()

# Tests labelled `concurrent` also run under ThreadSanitizer, which builds only this target.
# All tests run under AddressSanitizer, except those labelled `unsanitized` or `guest`.
add_custom_target(concurrent_tests)

# A test program whose tests are each known to CTest.
function(numastream_tests name)
  numastream_test_program(${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300 LABELS concurrent)
  add_dependencies(concurrent_tests ${name})
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file IN LISTS folders)
  cmake_path(GET list_file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
