find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME package.runs_the_programs_in_the_docs
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/package_test.py
    ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER} "${CMAKE_CXX_FLAGS}")
set_tests_properties(package.runs_the_programs_in_the_docs PROPERTIES TIMEOUT 900)
