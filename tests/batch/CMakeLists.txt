numastream_tests(batch_tests)
target_sources(batch_tests PRIVATE ../files/files.cpp)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME batch.examples COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/examples_test.py)
set_tests_properties(batch.examples PROPERTIES TIMEOUT 300
  ENVIRONMENT "BUILD_FOLDER=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/files")
