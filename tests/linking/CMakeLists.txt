# One pipeline, compiled with and without optimisation, on an emulated processor that has no AVX2.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT NUMASTREAM_SANITIZE)
  find_program(NUMASTREAM_QEMU_USER qemu-x86_64 REQUIRED)
  add_executable(mixed_optimisation optimised.cpp main.cpp)
  target_link_libraries(mixed_optimisation PRIVATE numastream)
  set_source_files_properties(optimised.cpp PROPERTIES COMPILE_OPTIONS -O2)
  set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
  add_test(NAME linking.mixed_optimisation_needs_no_avx2
    COMMAND ${NUMASTREAM_QEMU_USER} -cpu Nehalem $<TARGET_FILE:mixed_optimisation>)
endif()
