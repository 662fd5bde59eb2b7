# The text is GCC's and Clang's alike, as it comes from static_assert.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(include_folders $<TARGET_PROPERTY:numastream,INCLUDE_DIRECTORIES>)
add_test(NAME diagnostics
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/diagnostics_test.py
    ${CMAKE_CXX_COMPILER} "-I$<JOIN:${include_folders},;-I>"
  COMMAND_EXPAND_LISTS)
set_tests_properties(diagnostics PROPERTIES LABELS unsanitized)
