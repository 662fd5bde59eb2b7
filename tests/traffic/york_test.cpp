// The table of docs/experiment.md. It takes a minute, and CTest leaves it out.
#include <malloc.h>

#include <filesystem>
#include <memory>

#include "traffic/counting.hpp"

namespace {

using namespace counting;

constexpr u64 integers = u64{1} << 20U;
constexpr double input_bytes = integers * sizeof(u64);

template <class Stream>
u64 hash_all(Stream numbers) {
  return std::move(numbers).map(ns::openssl_sha256).map([](const ns::digest& each) { return u64{each.front()}; }).sum();
}

auto one_to_n() { return ns::range_closed(u64{1}, integers); }

/// The caller's array is filled by the caller alone, as Java's main thread does.
template <class Stream>
auto loaded(Stream numbers, const ns::executor& exec) {
  if (exec.placement() == ns::placement::caller) return std::move(numbers).on(exec).sequential().to_array();
  return std::move(numbers).on(exec).to_array();
}

/// Counts the two sources that lie in memory, and returns their local shares.
std::pair<double, double> count_arrays(const std::string& policy, const ns::executor& exec, u64 answer) {
  malloc_trim(0);  // Or the heap would reuse pages that an earlier policy placed.
  const auto array = loaded(one_to_n(), exec);
  const auto heap = loaded(one_to_n().map([](u64 x) { return std::make_unique<u64>(x); }), exec);
  const auto follow = [](const std::unique_ptr<u64>& object) { return *object; };
  return {count("array, " + policy, input_bytes, [&] { EXPECT_EQ(hash_all(ns::from(array).on(exec)), answer); })
              .local_share,
          count("heap, " + policy, input_bytes, [&] {
            EXPECT_EQ(hash_all(ns::from(heap).on(exec).map(follow)), answer);
          }).local_share};
}

TEST(york, only_the_proposal_is_local) {
  const u64 answer = hash_all(one_to_n());
  const std::filesystem::path path = std::filesystem::temp_directory_path() / "york.raw";
  one_to_n().sequential().write_raw(path, {.byte_order = std::endian::big});
  const auto file = ns::stored<u64>::open_raw(path, {.byte_order = std::endian::big});

  for (const ns::affinity affinity : {ns::affinity::none, ns::affinity::core, ns::affinity::node}) {
    const ns::executor java({.affinity = affinity, .stealing = ns::stealing::any, .placement = ns::placement::caller});
    const std::string name = to_string(affinity);
    EXPECT_LT(count_arrays(name, java, answer).first, 0.6);
    count("generated, " + name, input_bytes, [&] { EXPECT_EQ(hash_all(one_to_n().on(java)), answer); });
    count("file, " + name, input_bytes,
          [&] { EXPECT_EQ(hash_all(ns::from(loaded(ns::from(file), java)).on(java)), answer); });
    count("stored, " + name, input_bytes, [&] { EXPECT_EQ(hash_all(ns::from(file).on(java)), answer); });
  }
  const ns::executor proposal(
      {.affinity = ns::affinity::node, .stealing = ns::stealing::none, .placement = ns::placement::partitioned});
  const auto [array, heap] = count_arrays("proposal", proposal, answer);
  EXPECT_GT(array, 0.75);
  EXPECT_GT(heap, 0.75);
}

}  // namespace
