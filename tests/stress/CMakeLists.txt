add_executable(stress main.cpp faults.cpp inside_tbb.cpp resources.cpp subject.cpp trial.cpp)
target_include_directories(stress PRIVATE ${PROJECT_SOURCE_DIR}/experiments)
target_link_libraries(stress PRIVATE random_programs ${numastream_private_libraries} ${CMAKE_DL_LIBS})
set_source_files_properties(subject.cpp PROPERTIES COMPILE_OPTIONS -O0)
# oneTBB's library is not instrumented, so ThreadSanitizer would see races in what its headers hand to it.
set_source_files_properties(inside_tbb.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)

add_test(NAME stress.slice COMMAND stress $<IF:$<BOOL:${NUMASTREAM_SANITIZE}>,512,1536> 1)
set_tests_properties(stress.slice PROPERTIES TIMEOUT 600 LABELS concurrent)
add_dependencies(concurrent_tests stress)
