numastream_tests(files_tests)
target_sources(files_tests PRIVATE files.cpp)
target_compile_definitions(files_tests PRIVATE STORAGE_TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

# Debian's NumPy belongs to the system's Python, which need not be the first on the PATH.
function(has_numpy result python)
  execute_process(COMMAND ${python} -c "import numpy" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(NUMASTREAM_NUMPY_PYTHON python3 VALIDATOR has_numpy)

foreach(script command examples)
  add_test(NAME files.${script}
    COMMAND ${NUMASTREAM_NUMPY_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.py)
  set_tests_properties(files.${script} PROPERTIES ENVIRONMENT BUILD_FOLDER=${PROJECT_BINARY_DIR} TIMEOUT 300)
endforeach()
