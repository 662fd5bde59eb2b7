numastream_tests(sources_tests)

add_test(NAME example.tree_spliterator COMMAND example_tree_spliterator)
set_tests_properties(example.tree_spliterator PROPERTIES LABELS unsanitized
  PASS_REGULAR_EXPRESSION "^sum 500000500000\nin order 1000000\n$")
