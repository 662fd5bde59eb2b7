// A user's program: the XOR of the SHA-256 digests of 100,000 numbers, which pass through a file.
#include <cstdint>
#include <iostream>
#include <numastream/numastream.hpp>

namespace ns = numastream;

int main() {
  ns::range(std::uint64_t{0}, std::uint64_t{100'000}).write_stored("numbers.nsc");
  const auto numbers = ns::stored<std::uint64_t>::open("numbers.nsc");
  const auto xor_of = [](ns::digest all, const ns::digest& next) {
    for (std::size_t i = 0; i < all.size(); ++i) all[i] ^= next[i];
    return all;
  };
  std::cout << ns::to_hex(ns::from(numbers).map(ns::sha256).reduce(ns::digest{}, xor_of)) << '\n';
}
