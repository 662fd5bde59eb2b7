// The suite's jobs on oneTBB, the parallel STL and a flat hash map, and the limits that some targets refer to.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fcntl.h>
#include <oneapi/tbb.h>
#include <openssl/sha.h>
#include <tsl/robin_map.h>
#include <tsl/robin_set.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <execution>
#include <filesystem>
#include <memory>
#include <span>

#include "jobs.hpp"

namespace {

using namespace suite;
using part = tbb::blocked_range<std::size_t>;
constexpr auto parallel = std::execution::par;

template <class Term>
u64 plain_sum(std::span<const u64> in, Term term) {
  u64 total = 0;
  for (const u64 x : in) total += term(x);
  return total;
}

template <class Term>
auto parallel_sum(Term term) {
  return [=](const numbers& in) {
    const auto add = [&](const part& some, u64 total) {
      return total + plain_sum({&in[some.begin()], some.size()}, term);
    };
    return tbb::parallel_reduce(part(0, in.size(), 512), u64{0}, add, std::plus());
  };
}

// As a mask, which GCC vectorises, and not as a branch.
constexpr auto even_square = [](u64 x) { return x * x & ((x & 1U) - 1); };

u64 hash(u64 x) {
  SHA256_CTX context;
  std::array<std::uint8_t, 32> digest;
  SHA256_Init(&context);
  SHA256_Update(&context, &x, sizeof x);
  SHA256_Final(digest.data(), &context);
  return all_bytes_of(digest);
}

template <class T>
struct uninitialised {
  std::unique_ptr<T[]> memory;
  std::span<T> items;
};

// Counts by block, and then writes each block's share.
template <class T, class Keep, class Make>
uninitialised<T> pack(std::size_t size, Keep keep, Make make) {
  constexpr std::size_t block = 16384;
  std::vector<std::size_t> ends((size + block - 1) / block);
  tbb::parallel_for(std::size_t{0}, ends.size(), [&](std::size_t b) {
    std::size_t count = 0;
    for (std::size_t i = b * block; i < std::min(size, (b + 1) * block); ++i) count += keep(i) ? 1 : 0;
    ends[b] = count;
  });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  auto memory = std::make_unique_for_overwrite<T[]>(ends.back());
  T* const out = memory.get();
  tbb::parallel_for(std::size_t{0}, ends.size(), [&](std::size_t b) {
    for (std::size_t i = b * block, next = b == 0 ? 0 : ends[b - 1], end = ends[b]; next < end; ++i) {
      out[next] = make(i);
      next += keep(i) ? 1 : 0;
    }
  });
  return {std::move(memory), {out, ends.back()}};
}

u64 top(const numbers& in) {
  tbb::enumerable_thread_specific<numbers> heaps(numbers(100, UINT64_MAX));
  tbb::parallel_for(part(0, in.size(), 4096), [&](const part& some) {
    numbers& heap = heaps.local();
    for (const u64 x : std::span(&in[some.begin()], some.size())) {
      if (x >= heap.front()) continue;
      std::ranges::pop_heap(heap);
      heap.back() = x;
      std::ranges::push_heap(heap);
    }
  });
  numbers best;
  for (const numbers& heap : heaps) best.insert(best.end(), heap.begin(), heap.end());
  std::ranges::sort(best);
  return answer_of(std::span(best).first(100));
}

u64 groceries(const std::vector<transaction>& in) {
  using ranked = std::pair<double, u64>;  // Ids rise, so they make an unstable sort stable.
  const auto kept = pack<ranked>(
      in.size(), [&](std::size_t i) { return in[i].type == 0; },
      [&](std::size_t i) { return ranked(-in[i].value, in[i].id); });
  tbb::parallel_sort(kept.items.begin(), kept.items.end());
  numbers ids(kept.items.size());
  std::transform(parallel, kept.items.begin(), kept.items.end(), ids.begin(), [](const ranked& r) { return r.second; });
  return answer_of(ids);
}

u64 count_few_keys(const numbers& in) {
  tbb::enumerable_thread_specific<tsl::robin_map<u64, u64>> tables(tsl::robin_map<u64, u64>(8192));
  tbb::parallel_for(part(0, in.size(), 4096), [&](const part& some) {
    auto& counts = tables.local();
    for (const u64 key : std::span(&in[some.begin()], some.size())) ++counts[key];
  });
  tsl::robin_map<u64, u64> all;
  for (const auto& counts : tables) {
    for (const auto& [key, count] : counts) all[key] += count;
  }
  return answer_of_groups(all.size(), all.at(in[0]));
}

// Each thread reads everything, and takes its own share of the keys.
template <class Table, class Visit>
std::vector<Table> by_shard(const numbers& in, Visit visit) {
  std::vector<Table> tables(static_cast<std::size_t>(tbb::this_task_arena::max_concurrency()));
  tbb::parallel_for(std::size_t{0}, tables.size(), [&, shards = tables.size()](std::size_t shard) {
    Table own;
    std::array<std::size_t, 256> mine;
    for (std::size_t start = 0; start < in.size(); start += mine.size()) {
      std::size_t count = 0;
      for (std::size_t i = start; i < std::min(in.size(), start + mine.size()); ++i) {
        mine[count] = i;
        count += ((in[i] >> 32U) * shards) >> 32U == shard ? 1 : 0;
      }
      for (const std::size_t i : std::span(mine).first(count)) visit(own, i, shard);
    }
    tables[shard] = std::move(own);
  });
  return tables;
}

u64 count_many_keys(const numbers& in) {
  u64 groups = 0;
  u64 of_first = 0;
  for (const auto& counts :
       by_shard<tsl::robin_map<u64, u64>>(in, [&](auto& own, std::size_t i, std::size_t) { ++own[in[i]]; })) {
    groups += counts.size();
    if (counts.contains(in[0])) of_first = counts.at(in[0]);
  }
  return answer_of_groups(groups, of_first);
}

u64 distinct(const numbers& in) {
  std::vector<std::uint8_t> is_first(in.size());
  by_shard<tsl::robin_set<u64>>(in, [&](auto& own, std::size_t i, std::size_t) {
    if (own.insert(in[i]).second) is_first[i] = 1;
  });
  return answer_of(pack<u64>(
                       in.size(), [&](std::size_t i) { return is_first[i] != 0; }, [&](std::size_t i) { return in[i]; })
                       .items);
}

u64 load_then_sum(const std::string& path) {
  numbers values(std::filesystem::file_size(path) / sizeof(u64));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(values.size() * sizeof(u64)));
  return parallel_sum(std::identity())(values);
}

// The limit for any reader that copies.
u64 only_pread(const std::string& path) {
  constexpr std::size_t chunk = 256 << 10;
  const int descriptor = open(path.c_str(), O_RDONLY);
  std::atomic<u64> bytes = 0;
  tbb::parallel_for(std::size_t{0}, std::filesystem::file_size(path) / chunk, [&](std::size_t i) {
    alignas(4096) static thread_local std::array<char, chunk> buffer;
    bytes += static_cast<u64>(pread(descriptor, buffer.data(), chunk, static_cast<off_t>(i * chunk)));
  });
  close(descriptor);
  return bytes;
}

template <class Sum>
auto repeated(Sum sum) {
  return [=](const numbers& in) {
    u64 total = 0;
    for (int run = 0; run < small_runs; ++run) {
      total += sum(in);
      benchmark::ClobberMemory();
    }
    return total;
  };
}

}  // namespace

int main(int argc, char** argv) {
  enter("sha256", counting_from_one, parallel_sum([](u64 x) { return hash(x); }));
  enter("squares", small_values(26), parallel_sum(even_square));
  enter("squares/bare read", small_values(26), parallel_sum(std::identity()));
  enter("select", small_values(26), [](const numbers& in) {
    return answer_of(
        pack<u64>(
            in.size(), [&](std::size_t i) { return in[i] % 2 == 0; }, [&](std::size_t i) { return in[i] * 3; })
            .items);
  });
  enter("cart", small_values(22), parallel_sum([](u64 x) { return plain_sum(sixteen, [x](u64 y) { return x ^ y; }); }));
  enter("first", large_values(26),
        [](const numbers& in) { return *std::find(parallel, in.begin(), in.end(), in[in.size() / 8]); });
  enter("sort", large_values(24), [](const numbers& in) {
    numbers sorted = in;
    tbb::parallel_sort(sorted);
    return answer_of(sorted);
  });
  enter("top", large_values(24), top);
  enter("top/bare read", large_values(24), parallel_sum(std::identity()));
  enter("groceries", transactions, groceries);
  enter("group_few", keys(54), count_few_keys);
  enter("group_many", keys(42), count_many_keys);
  enter("distinct", keys(42), distinct);
  enter("small", small_values(10), repeated(parallel_sum(even_square)));
  enter("small/plain loop", small_values(10), repeated([](const numbers& in) { return plain_sum(in, even_square); }));
  enter("scan", file("scan.raw"), load_then_sum);
  enter("scan/bare read", file("scan.raw"), only_pread);
  return run(argc, argv);
}
