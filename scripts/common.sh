# Sourced by the other scripts. Each of them builds in its own folder under build/, with its own settings.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# One job per CPU, as long as each has 1.5 GiB of memory.
jobs=$(awk -v cpus="$(nproc)" '/^MemAvailable/ { n = int($2 / 1572864); print (n < 1 ? 1 : n < cpus ? n : cpus) }' /proc/meminfo)

# configure NAME CMAKE_OPTION...
configure() {
  local output
  output=$(cmake -S "$root" -B "$root/build/$1" -G Ninja "${@:2}" 2>&1) || {
    echo "$output" >&2
    return 1
  }
}

# build NAME [TARGET...]
build() {
  ninja -C "$root/build/$1" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$jobs}" "${@:2}" >&2
}

precompile='-DNUMASTREAM_PRECOMPILE=library;command;tests'
# Optimising takes longer than it would save in the tests.
unoptimised=(-DCMAKE_BUILD_TYPE=None "$precompile")

# configure_sanitized address|thread
# The build for AddressSanitizer doubles as the test of Clang's strict warnings and of the shared library.
configure_sanitized() {
  local shared=OFF
  if [[ $1 == address ]]; then shared=ON; fi
  # Clang 22 warns of a deprecated call inside libstdc++ 12's std::stable_sort. GCC still checks for ours.
  local flags='-gline-tables-only -Wno-deprecated-declarations'
  configure "$1" "${unoptimised[@]}" -DNUMASTREAM_SANITIZE="$1" -DNUMASTREAM_STRICT=ON -DBUILD_SHARED_LIBS=$shared \
    -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_FLAGS="$flags" -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld
}

# run_tests NAME CTEST_ARGUMENT...
run_tests() {
  ctest --test-dir "$root/build/$1" --output-on-failure --no-tests=error --parallel "$jobs" "${@:2}"
}

# run_steps "STEP..." [CHOSEN...]: calls check_STEP for each chosen step, or for all.
run_steps() {
  local step
  for step in "${@:2}"; do
    if [[ " $1 " != *" $step "* ]]; then
      echo "$0: '$step' is not one of: $1" >&2
      exit 2
    fi
  done
  if (($# > 1)); then shift; fi
  for step in $*; do
    echo "== $step"
    "check_$step"
  done
}
