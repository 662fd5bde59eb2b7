#include "hash/batch_hasher.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <cstring>

#include "hash/openssl.hpp"
#include "hash/sha256_format.hpp"

namespace numastream::detail {
namespace {

constexpr std::size_t never = max_lanes + 1;

/// Collects messages that pad to `Blocks` blocks, and hashes them a group at a time. OpenSSL gains from that too: it
/// does not wait for the stores that padded a block.
template <std::size_t Blocks>
class padded_group {
 public:
  padded_group(lane_kernel::function kernel, std::size_t lanes, std::size_t fewest)
      : kernel_(kernel), lanes_(fewest <= lanes ? lanes : max_lanes), fewest_(fewest <= lanes ? fewest : never) {}

  [[gnu::always_inline]] void add(message bytes, digest& out) {
    pad<Blocks>(bytes, &blocks_[size_ * block_bytes], stride());
    destinations_[size_] = &out;
    if (++size_ == lanes_) flush();
  }

  void flush() {
    if (size_ >= fewest_) {
      for (std::size_t block = 0; block < Blocks && size_ < lanes_; ++block) {
        std::memset(&blocks_[(block * stride()) + (size_ * block_bytes)], 0, (lanes_ - size_) * block_bytes);
      }
      alignas(block_bytes) std::array<digest, max_lanes> digests;
      kernel_(blocks_.data(), digests.data());
      for (std::size_t i = 0; i < size_; ++i) *destinations_[i] = digests[i];
    } else {
      for (std::size_t i = 0; i < size_; ++i) {
        hash_padded_with_openssl<Blocks>(&blocks_[i * block_bytes], stride(), *destinations_[i]);
      }
    }
    size_ = 0;
  }

 private:
  [[nodiscard]] std::size_t stride() const { return lanes_ * block_bytes; }

  alignas(block_bytes) std::array<std::byte, Blocks * max_lanes * block_bytes> blocks_;
  std::array<digest*, max_lanes> destinations_;
  lane_kernel::function kernel_;
  std::size_t lanes_;
  std::size_t fewest_;
  std::size_t size_ = 0;
};

template <std::size_t Width>
void hash_integers_of(const batch_hasher& hasher, const std::byte* integers, std::span<digest> out) {
  const std::size_t lanes = hasher.kernel.lanes;
  std::size_t done = 0;
  if (hasher.fewest_integers <= lanes) {
    const auto kernel = Width == 4 ? hasher.kernel.four_bytes : hasher.kernel.eight_bytes;
    for (; out.size() - done >= lanes; done += lanes) kernel(integers + (done * Width), &out[done]);
    if (const std::size_t rest = out.size() - done; rest >= hasher.fewest_integers) {
      alignas(Width) std::array<std::byte, max_lanes * Width> group{};
      std::array<digest, max_lanes> digests;
      std::memcpy(group.data(), integers + (done * Width), rest * Width);
      kernel(group.data(), digests.data());
      std::copy_n(digests.begin(), rest, &out[done]);
      return;
    }
  }
  for (; done < out.size(); ++done) {
    std::uint64_t value = 0;
    std::memcpy(&value, integers + (done * Width), Width);
    hash_integer_with_openssl(value, Width, out[done]);
  }
}

/// The smallest group for which `kernel` beats OpenSSL. It times both with `hash`, which must hash full groups.
std::size_t break_even(const lane_kernel& kernel, std::invocable<const batch_hasher&> auto hash) {
  using clock = std::chrono::steady_clock;
  const std::array<batch_hasher, 2> rivals{{{kernel}, {kernel, never, never, never}}};
  std::array best{clock::duration::max(), clock::duration::max()};
  // Taking the best of several timings hides interruptions, cold caches and vector units that are still waking.
  for (std::size_t turn = 0; turn < 32; ++turn) {
    const std::size_t rival = turn / 4 % 2;
    const auto start = clock::now();
    hash(rivals[rival]);
    best[rival] = std::min(best[rival], clock::now() - start);
  }
  const auto [in_lanes, in_openssl] = best;
  if (in_lanes >= in_openssl) return never;
  return static_cast<std::size_t>(in_lanes * kernel.lanes / in_openssl) + 1;
}

}  // namespace

batch_hasher batch_hasher::fastest() {
  const lane_kernel kernel = widest_lane_kernel();
  if (kernel.lanes == 0) return {kernel};

  constexpr std::size_t count = 4 * max_lanes;
  alignas(block_bytes) const std::array<std::byte, count * 8> input{};
  std::array<digest, count> out;
  const auto for_messages_of = [&](std::size_t length) {
    std::array<message, count> messages;
    messages.fill(message(input).first(length));
    return break_even(kernel, [&](const batch_hasher& rival) { rival.hash_messages(messages, out.data()); });
  };
  return {kernel, break_even(kernel, [&](const batch_hasher& rival) { rival.hash_integers(input.data(), 8, out); }),
          for_messages_of(32), for_messages_of(96)};
}

void batch_hasher::hash_integers(const std::byte* integers, std::size_t width, std::span<digest> out) const {
  (width == 4 ? hash_integers_of<4> : hash_integers_of<8>)(*this, integers, out);
}

void batch_hasher::hash_messages(std::span<const message> messages, digest* out) const {
  padded_group<1> one_block(kernel.one_padded_block, kernel.lanes, fewest_one_block);
  padded_group<2> two_blocks(kernel.two_padded_blocks, kernel.lanes, fewest_two_blocks);
  for (const message bytes : messages) {
    switch (padded_blocks(bytes.size())) {
      case 1:
        one_block.add(bytes, *out);
        break;
      case 2:
        two_blocks.add(bytes, *out);
        break;
      default:
        hash_with_openssl(bytes, *out);
    }
    ++out;
  }
  one_block.flush();
  two_blocks.flush();
}

std::string batch_hasher::integer_kernel_name() const {
  if (fewest_integers > kernel.lanes) return "OpenSSL";
  return "Highway " + std::string(kernel.target) + ", " + std::to_string(kernel.lanes) + " lanes";
}

}  // namespace numastream::detail
