#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "files/pack_statistics.hpp"
#include "files/packing.hpp"
#include "schedule/floating_point_mode.hpp"

namespace numastream::detail {
namespace {

using words = std::span<const std::uint64_t>;
using bytes = std::vector<std::byte>;

/// Which schemes may still be tried. Schemes nest, but none inside itself, which bounds the depth and the search.
struct choices {
  bool scaled = true;
  bool deltas = true;
  bool runs = true;
  bool patched = true;
};

constexpr std::size_t no_budget = std::numeric_limits<std::size_t>::max();

void put_varint(bytes& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<std::byte>(value | 0x80));
  out.push_back(static_cast<std::byte>(value));
}

std::uint64_t zigzag(std::uint64_t value) { return (value << 1) ^ (0 - (value >> 63)); }

void put_start(bytes& out, scheme tag, std::uint64_t operand) {
  out.push_back(static_cast<std::byte>(tag));
  put_varint(out, zigzag(operand));
}

void put_fields(bytes& out, words values, std::uint64_t base, unsigned width) {
  put_start(out, static_cast<scheme>(width), base);
  if (width == 0) return;
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - width);
  const std::size_t start = out.size();
  const std::size_t size = (values.size() * width + 7) / 8;
  out.resize(start + size + sizeof(std::uint64_t));
  std::byte* next = &out[start];
  std::uint64_t pending = 0;
  unsigned used = 0;
  for (const std::uint64_t value : values) {
    const std::uint64_t field = (value - base) & mask;
    pending |= field << used;
    used += width;
    if (used >= 64) {
      std::memcpy(next, &pending, sizeof(pending));
      next += sizeof(pending);
      used -= 64;
      pending = used == 0 ? 0 : field >> (width - used);
    }
  }
  std::memcpy(next, &pending, sizeof(pending));
  out.resize(start + size);
}

/// Appends the shortest form it finds and returns true, unless that would make `out` reach `budget` bytes.
bool put_sequence(bytes& out, words values, choices allowed, std::size_t budget);

/// Keeps the shortest of several encodings of the same thing at the end of `out`.
class shortest_encoding {
 public:
  shortest_encoding(bytes& out, std::size_t budget) : out_(out), start_(out.size()), budget_(budget) {}

  /// `attempt(budget)` appends an encoding and returns whether it stayed below the budget.
  template <class Attempt>
  void enter(Attempt attempt) {
    const std::size_t best_size = out_.size() - start_;
    if (attempt(budget_ == no_budget ? no_budget : budget_ + best_size)) {
      const auto best = out_.begin() + static_cast<std::ptrdiff_t>(start_);
      out_.erase(best, best + static_cast<std::ptrdiff_t>(best_size));
      budget_ = out_.size();
    } else {
      out_.resize(start_ + best_size);
    }
  }

  [[nodiscard]] bool has_winner() const { return out_.size() > start_; }

 private:
  bytes& out_;
  std::size_t start_;
  std::size_t budget_;
};

bool put_scaled(bytes& out, words values, std::uint64_t base, std::uint64_t factor, choices allowed,
                std::size_t budget) {
  segment_words quotients;
  std::ranges::transform(values, quotients.begin(), [=](std::uint64_t value) { return (value - base) / factor; });
  put_start(out, scheme::scaled, base);
  put_varint(out, factor);
  allowed.scaled = false;
  return put_sequence(out, words(quotients).first(values.size()), allowed, budget);
}

bool put_deltas(bytes& out, words values, choices allowed, std::size_t budget) {
  segment_words deltas;
  std::adjacent_difference(values.begin(), values.end(), deltas.begin());
  put_start(out, scheme::deltas, values[0]);
  allowed.deltas = false;
  return put_sequence(out, words(deltas).subspan(1, values.size() - 1), allowed, budget);
}

/// A list of distances and a list of values, which is how both runs and patches are written.
class spaced_values {
 public:
  void add(std::uint64_t distance, std::uint64_t value) {
    distances_[count_] = distance;
    values_[count_++] = value;
  }

  bool put(bytes& out, choices allowed, std::size_t budget) const {
    put_varint(out, count_);
    const choices for_distances{.scaled = false, .deltas = false, .runs = false, .patched = false};
    return put_sequence(out, words(distances_).first(count_), for_distances, budget) &&
           put_sequence(out, words(values_).first(count_), allowed, budget);
  }

 private:
  segment_words distances_;
  segment_words values_;
  std::size_t count_ = 0;
};

bool put_runs(bytes& out, words values, choices allowed, std::size_t budget) {
  spaced_values runs;
  for (std::size_t start = 0, i = 1; i <= values.size(); ++i) {
    if (i < values.size() && values[i] == values[start]) continue;
    runs.add(i - start, values[start]);
    start = i;
  }
  out.push_back(static_cast<std::byte>(scheme::runs));
  allowed.runs = false;
  return runs.put(out, allowed, budget);
}

/// Patched frame of reference: bit fields that hold most values, then the high bits of the outliers. With fields of
/// width zero this is a sparse list.
bool put_patched(bytes& out, words values, frame fields, choices allowed, std::size_t budget) {
  spaced_values patches;
  for (std::size_t start = 0, i = 0; i < values.size(); ++i) {
    const std::int64_t high_bits = static_cast<std::int64_t>(values[i] - fields.base) >> fields.width;
    if (high_bits == 0) continue;
    patches.add(i - start, static_cast<std::uint64_t>(high_bits));
    start = i + 1;
  }
  out.push_back(static_cast<std::byte>(scheme::patched));
  put_fields(out, values, fields.base, fields.width);
  allowed.patched = allowed.runs = false;
  return patches.put(out, allowed, budget);
}

bool put_sequence(bytes& out, words values, choices allowed, std::size_t budget) {
  const sequence_statistics found = statistics_of(values);
  const std::size_t fields_size = (values.size() * found.width + 7) / 8;
  if (found.width > 0) {
    // Plain bit fields unpack fastest, so the outermost scheme must be an eighth smaller to replace them.
    const std::size_t margin = allowed.deltas && allowed.runs ? fields_size / 8 : 0;
    shortest_encoding best(out, std::min(budget, out.size() + fields_size - margin));
    const std::uint64_t factor = allowed.scaled ? common_factor(values, found.least) : 1;
    const bool repeats = found.runs <= values.size() * 3 / 4;
    const auto enter_patched = [&](frame fields) {
      if (fields.width >= found.width) return;
      best.enter([&](std::size_t left) { return put_patched(out, values, fields, allowed, left); });
    };
    if (factor > 1) {
      best.enter([&](std::size_t left) { return put_scaled(out, values, found.least, factor, allowed, left); });
    }
    if (allowed.patched && repeats) enter_patched({.base = majority(values), .width = 0});
    if (allowed.runs && repeats) best.enter([&](std::size_t left) { return put_runs(out, values, allowed, left); });
    if (allowed.deltas) best.enter([&](std::size_t left) { return put_deltas(out, values, allowed, left); });
    if (allowed.patched) enter_patched(frame_without_outliers(values, found.width));
    if (best.has_winner()) return true;
  }
  if (out.size() + fields_size >= budget) return false;
  put_fields(out, values, found.least, found.width);
  return out.size() < budget;
}

/// Splits floating-point bits into decimal digits and the correction that makes `digits / 10^places` exact.
void split_decimal(words values, std::size_t size, std::size_t places, segment_words& digits,
                   segment_words& corrections) {
  std::int64_t nearest = 0;  // NaN and the like repeat their neighbour's digits, which keeps the range narrow.
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double number = size == sizeof(double) ? std::bit_cast<double>(values[i])
                                                 : std::bit_cast<float>(static_cast<std::uint32_t>(values[i]));
    const double scaled = number * powers_of_ten[places];
    if (std::abs(scaled) < 0x1p51) nearest = static_cast<std::int64_t>(scaled + std::copysign(0.5, scaled));
    digits[i] = corrections[i] = static_cast<std::uint64_t>(nearest);
  }
  divide_to_floating(std::span(corrections).first(values.size()), powers_of_ten[places], size);
  for (std::size_t i = 0; i < values.size(); ++i) corrections[i] = values[i] - corrections[i];
}

/// The number of decimal places that suits a sample of the values best, or `not_decimal`.
std::uint8_t likely_places(words values, std::size_t size) {
  std::array<std::uint64_t, 32> sample{};
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = values[i * values.size() / sample.size()];
  segment_words digits;
  segment_words corrections;
  std::uint8_t best = not_decimal;
  std::size_t least_bits = sample.size() * size * 6;
  for (std::size_t places = 0; places < powers_of_ten.size(); ++places) {
    std::size_t bits = sample.size() * places * 10 / 3;
    if (bits >= least_bits) break;
    split_decimal(sample, size, places, digits, corrections);
    for (const std::uint64_t correction : words(corrections).first(sample.size())) {
      if (zigzag(correction) > 8) bits += size * 8;
    }
    if (bits < least_bits) {
      least_bits = bits;
      best = static_cast<std::uint8_t>(places);
    }
  }
  return best;
}

void put_floating(bytes& out, words values, std::size_t size) {
  const scoped_floating_point_mode to_nearest(FE_DFL_MODE);
  shortest_encoding best(out, no_budget);
  if (const std::uint8_t places = likely_places(values, size); places != not_decimal) {
    best.enter([&](std::size_t budget) {
      segment_words digits;
      segment_words corrections;
      split_decimal(values, size, places, digits, corrections);
      out.push_back(std::byte{places});
      return put_sequence(out, words(digits).first(values.size()), {}, budget) &&
             put_sequence(out, words(corrections).first(values.size()), {}, budget);
    });
  }
  best.enter([&](std::size_t budget) {
    out.push_back(std::byte{not_decimal});
    return put_sequence(out, values, {}, budget);
  });
}

template <class Signed>
void widen(const std::byte* elements, bool is_signed, std::span<std::uint64_t> out) {
  const std::uint64_t kept = is_signed ? ~std::uint64_t{0} : std::numeric_limits<std::make_unsigned_t<Signed>>::max();
  for (std::size_t i = 0; i < out.size(); ++i) {
    Signed element;
    std::memcpy(&element, elements + i * sizeof(element), sizeof(element));
    out[i] = static_cast<std::uint64_t>(element) & kept;
  }
}

}  // namespace

void pack_block(element_type type, byte_span elements, bytes& packed) {
  constexpr std::array wideners{widen<std::int8_t>, widen<std::int16_t>, widen<std::int32_t>, widen<std::int64_t>};
  const auto widen_elements = wideners[static_cast<std::size_t>(std::countr_zero(type.scalar_size))];
  const std::size_t count = elements.size() / type.size();
  const std::size_t segments = (count + segment_length - 1) / segment_length;
  packed.assign(segments * sizeof(std::uint32_t), std::byte{0});
  segment_words storage;
  for (std::size_t segment = 0; segment < segments; ++segment) {
    const auto start = static_cast<std::uint32_t>(packed.size());
    std::memcpy(&packed[segment * sizeof(start)], &start, sizeof(start));
    const std::size_t first = segment * segment_length;
    const auto values = std::span(storage).first(std::min(segment_length, count - first));
    widen_elements(&elements[first * type.size()], type.kind == element_kind::signed_integer, values);
    if (type.kind == element_kind::floating_point) {
      put_floating(packed, values, type.size());
    } else {
      put_sequence(packed, values, {}, no_budget);
    }
  }
  packed.resize(packed.size() + packed_padding);
}

}  // namespace numastream::detail
