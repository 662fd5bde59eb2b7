# The stress command runs these programs too.
add_library(random_programs STATIC program.cpp as_loops.cpp on_numastream.cpp)
target_include_directories(random_programs PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(random_programs PUBLIC numastream)
# Every stage in every shape is a lot to optimise.
set_source_files_properties(on_numastream.cpp PROPERTIES COMPILE_OPTIONS -O0)

numastream_tests(property_tests)
target_link_libraries(property_tests PRIVATE random_programs)
target_compile_definitions(property_tests PRIVATE STREAMS_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/Streams.java")
