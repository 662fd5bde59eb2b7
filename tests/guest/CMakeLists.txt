include(guest_test.cmake)

if(NOT NUMASTREAM_SANITIZE)
  add_library(traffic_plugin MODULE traffic_plugin.cpp)
  target_compile_features(traffic_plugin PRIVATE cxx_std_20)
endif()

# Every other guest test relies on this: a failure inside is a failure outside.
add_test(NAME guest.passes_on_output_and_status COMMAND bash -c [[
  output=$("$0" --layout two -- sh -c 'echo "$1" >"$TMPDIR/x"; cat "$TMPDIR/x" /sys/devices/system/node/online; exit 7' - "a 'b' \$c")
  [ $? = 7 ] && [ "$output" = "a 'b' \$c"$'\n'0-1 ]
]] ${CMAKE_CURRENT_SOURCE_DIR}/run)
set_tests_properties(guest.passes_on_output_and_status PROPERTIES LABELS guest TIMEOUT 900)
