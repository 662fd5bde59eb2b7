numastream_tests(property_tests)
target_sources(property_tests PRIVATE program.cpp as_loops.cpp on_numastream.cpp)
target_compile_definitions(property_tests PRIVATE STREAMS_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/Streams.java")
# Every stage in every shape is a lot to optimise.
set_source_files_properties(on_numastream.cpp PROPERTIES COMPILE_OPTIONS -O0)
