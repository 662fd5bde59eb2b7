find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_test(NAME layout.folders_form_one_order COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/layout_test.py)
set_tests_properties(layout.folders_form_one_order PROPERTIES LABELS unsanitized)
