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
