// Hashes the 8 little-endian bytes of 1..2^24, and short lines of text, and XORs all 32 bytes of the digests.

#define OPENSSL_SUPPRESS_DEPRECATED
#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <openssl/sha.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numastream/numastream.hpp>
#include <numeric>
#include <string>
#include <vector>

#include "contest.hpp"

namespace {

namespace ns = numastream;

constexpr auto xor_into = [](ns::digest& total, const ns::digest& next) {
  for (std::size_t i = 0; i < total.size(); ++i) total[i] ^= next[i];
};

/// The fastest of OpenSSL's ways to hash a message: it neither allocates nor locks.
ns::digest openssl_digest(const void* data, std::size_t size) {
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, data, size);
  ns::digest out;
  SHA256_Final(out.data(), &context);
  return out;
}

constexpr auto openssl_of_integer = [](std::uint64_t x) { return openssl_digest(&x, sizeof x); };
constexpr auto openssl_of_text = [](const std::string& text) { return openssl_digest(text.data(), text.size()); };

/// Faster still, for a caller who pads the block and calls the compression function alone.
constexpr auto openssl_of_padded_integer = [](std::uint64_t x) {
  static const SHA256_CTX fresh = [] {
    SHA256_CTX context;
    SHA256_Init(&context);
    return context;
  }();
  const std::array<std::uint64_t, 8> block{x, 0x80, 0, 0, 0, 0, 0, __builtin_bswap64(64)};
  SHA256_CTX context;
  std::memcpy(context.h, fresh.h, sizeof context.h);
  SHA256_Transform(&context, reinterpret_cast<const unsigned char*>(block.data()));
  for (SHA_LONG& word : context.h) word = __builtin_bswap32(word);
  return std::bit_cast<ns::digest>(context.h);
};

template <class T>
auto tbb_loop(const std::vector<T>& values, auto hash) {
  return [&values, hash] {
    return tbb::parallel_reduce(
        tbb::blocked_range<std::size_t>(0, values.size()), ns::digest{},
        [&](const tbb::blocked_range<std::size_t>& part, ns::digest total) {
          for (std::size_t i = part.begin(); i != part.end(); ++i) xor_into(total, hash(values[i]));
          return total;
        },
        [](ns::digest total, const ns::digest& next) {
          xor_into(total, next);
          return total;
        });
  };
}

template <class T>
auto pipeline(const std::vector<T>& values, auto hash) {
  return [&values, hash] { return ns::from(values).map(hash).reduce(ns::digest{}, xor_into, xor_into); };
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::uint64_t> integers(1 << 24);
  std::iota(integers.begin(), integers.end(), 1);
  std::vector<std::string> lines(1 << 21);
  for (std::size_t i = 0; i < lines.size(); ++i) lines[i] = std::to_string(i) + std::string(i * i % 97, 'x');
  benchmark::AddCustomContext("sha256 kernel", ns::sha256_kernel());

  contest all;
  const ns::digest of_integers = tbb_loop(integers, openssl_of_integer)();
  all.enter("integers/map(sha256)", pipeline(integers, ns::sha256), of_integers);
  all.enter("integers/map(openssl_lambda)", pipeline(integers, openssl_of_integer), of_integers);
  all.enter("integers/tbb_openssl", tbb_loop(integers, openssl_of_integer), of_integers);
  all.enter("integers/tbb_openssl_padded", tbb_loop(integers, openssl_of_padded_integer), of_integers);
  const ns::digest of_lines = tbb_loop(lines, openssl_of_text)();
  all.enter("lines/map(sha256)", pipeline(lines, ns::sha256), of_lines);
  all.enter("lines/tbb_openssl", tbb_loop(lines, openssl_of_text), of_lines);

  all.compare("integers/map(sha256)", "integers/tbb_openssl");
  all.compare("integers/map(sha256)", "integers/tbb_openssl_padded");
  all.compare("integers/map(openssl_lambda)", "integers/tbb_openssl");
  all.compare("lines/map(sha256)", "lines/tbb_openssl");
  return all.run(argc, argv);
}
