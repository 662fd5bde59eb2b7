# numastream_guest_test(NAME LAYOUT COMMAND [ARG...])
#
# Registers a test, labelled "guest", that boots a multi-node kernel (paper, two or uneven: see ./run) and runs the
# command in it. COMMAND may be the name of an executable target that is already defined.
function(numastream_guest_test name layout command)
  if(TARGET ${command})
    set(command $<TARGET_FILE:${command}>)
  endif()
  add_test(NAME ${name}
    COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run --layout ${layout} --timeout 900 -- ${command} ${ARGN})
  # Every emulated CPU is a busy thread, so a guest has the machine to itself.
  set_tests_properties(${name} PROPERTIES LABELS guest RUN_SERIAL ON TIMEOUT 1500)
endfunction()

# Every other guest test relies on this: a failure inside is a failure outside.
add_test(NAME guest.passes_on_output_and_status COMMAND bash -c [[
  output=$("$0" --layout two -- sh -c 'echo "$1" >"$TMPDIR/x"; cat "$TMPDIR/x" /sys/devices/system/node/online; exit 7' - "a 'b' \$c")
  [ $? = 7 ] && [ "$output" = "a 'b' \$c"$'\n'0-1 ]
]] ${CMAKE_CURRENT_SOURCE_DIR}/run)
set_tests_properties(guest.passes_on_output_and_status PROPERTIES LABELS guest TIMEOUT 900)
