# numastream_guest_test(NAME LAYOUT COMMAND [ARG...])
#
# Registers a test, labelled "guest", that boots a multi-node kernel (paper, two or uneven: see ./run) and runs the
# command in it. The layout "traffic" is paper with the traffic counter. COMMAND may be the name of an executable target
# that is already defined.
function(numastream_guest_test name layout command)
  if(TARGET ${command})
    set(command $<TARGET_FILE:${command}>)
  endif()
  set(machine --layout ${layout})
  if(layout STREQUAL traffic)
    set(machine --traffic $<TARGET_FILE:traffic_plugin>)
  endif()
  add_test(NAME ${name}
    COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run ${machine} --timeout 900 -- ${command} ${ARGN})
  # Every emulated CPU is a busy thread, so a guest has the machine to itself.
  set_tests_properties(${name} PROPERTIES LABELS guest RUN_SERIAL ON TIMEOUT 1500 SKIP_RETURN_CODE 77)
endfunction()
