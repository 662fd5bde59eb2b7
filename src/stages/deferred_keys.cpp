#include "numastream/detail/stages/deferred_keys.hpp"

#include <algorithm>
#include <vector>

#include "memory/spill_log.hpp"
#include "numastream/detail/keys/partitions.hpp"
#include "numastream/detail/memory/serialise.hpp"
#include "numastream/detail/schedule/run.hpp"

namespace numastream::detail {
namespace {

constexpr std::size_t partitions = partition_sort::most_parts;
constexpr std::uint16_t block_end = partitions;  // In place of an element's partition.
constexpr std::size_t set_bytes_per_key = 96;    // A table that has just doubled, and the key's own allocation.

void put_key(spill_log& log, std::uint64_t hash, deferred_keys::serialised key) {
  bytes& out = log.next_record();
  put(out, hash);
  put_sized(out, key);
}

// Until `action(hash, key)` returns false.
template <class Action>
bool for_each_key(const spill_log& log, const Action& action) {
  spill_log::reader keys(log);
  for (std::span<const std::byte>* in = &keys.next_record(); !in->empty(); in = &keys.next_record()) {
    const auto hash = take<std::uint64_t>(*in);
    if (!action(hash, take_sized(*in))) return false;
  }
  return true;
}

}  // namespace

class deferred_keys::state {
 public:
  state(const run& owner, std::size_t budget)
      : stop_(owner.stop()), budget_(budget), file_(owner), elements_(file_, std::size_t{1} << 16U) {
    // A buffer may grow to twice its chunk, and together they get half the budget.
    const std::size_t chunk = std::clamp<std::size_t>(budget / 4 / (3 * partitions), 1024, std::size_t{1} << 18U);
    for (std::size_t part = 0; part < partitions; ++part) {
      parts_.push_back({{file_, chunk}, {file_, chunk}, {file_, chunk}});
    }
  }

  void add_seen(std::uint64_t hash, serialised key) { put_key(parts_[partition_of(hash, partitions)].seen, hash, key); }

  void defer(std::uint64_t hash, serialised key, serialised element) {
    const auto part = static_cast<std::uint16_t>(partition_of(hash, partitions));
    put_key(parts_[part].waiting, hash, key);
    ++parts_[part].waiting_count;
    bytes& out = elements_.next_record();
    put(out, part);
    put_sized(out, element);
  }

  void end_block() { put(elements_.next_record(), block_end); }

  bool resolve(const key_set& set, const receiver& downstream) {
    for (partition& part : parts_) {
      stop_();
      if (!downstream.wanted()) return false;
      if (part.waiting_count > 0) judge(part, set);
    }
    set.clear();
    if (!emit_firsts(downstream)) return false;
    elements_.clear();
    for (partition& part : parts_) part.verdicts.clear();
    return true;
  }

 private:
  struct partition {
    spill_log seen;
    spill_log waiting;
    spill_log verdicts;  // For each key that waited, whether it was new.
    std::size_t waiting_count = 0;
  };

  void judge(partition& part, const key_set& set) {
    std::vector<bool> is_first(part.waiting_count);
    for (std::size_t slice = 0; slice < slices_;) {
      if (judge_slice(part, slice, set, is_first)) {
        ++slice;
      } else {
        slices_ *= 2;
        slice *= 2;
      }
    }
    std::size_t i = 0;
    for_each_key(part.waiting, [&](std::uint64_t hash, serialised key) {
      const bool first = is_first[i++];
      put(part.verdicts.next_record(), first);
      if (first) put_key(part.seen, hash, key);
      return true;
    });
    part.waiting.clear();
    part.waiting_count = 0;
  }

  // A partition whose keys do not fit is read several times, for a slice of its hashes each. False if one is too large.
  bool judge_slice(const partition& part, std::size_t slice, const key_set& set, std::vector<bool>& is_first) const {
    set.clear();
    std::size_t held = 0;
    std::uint64_t first_hash = 0;
    bool divisible = false;
    const auto insert = [&](std::uint64_t hash, serialised key) {
      if (!set.insert(hash, key)) return false;
      if (held == 0) first_hash = hash;
      divisible |= partition_of(hash << 8U, 2 * slices_) != partition_of(first_hash << 8U, 2 * slices_);
      held += key.size() + set_bytes_per_key;
      return true;
    };
    const auto is_in_slice = [&](std::uint64_t hash) { return partition_of(hash << 8U, slices_) == slice; };
    const auto fits = [&] { return held <= std::max(budget_ / 2, std::size_t{1} << 18U) || !divisible; };
    std::size_t i = 0;
    return for_each_key(part.seen,
                        [&](std::uint64_t hash, serialised key) {
                          if (is_in_slice(hash)) insert(hash, key);
                          return fits();
                        }) &&
           for_each_key(part.waiting, [&](std::uint64_t hash, serialised key) {
             if (is_in_slice(hash)) is_first[i] = insert(hash, key);
             ++i;
             return fits();
           });
  }

  bool emit_firsts(const receiver& downstream) const {
    std::vector<spill_log::reader> verdicts;
    verdicts.reserve(partitions);
    for (const partition& part : parts_) verdicts.emplace_back(part.verdicts);
    spill_log::reader elements(elements_);
    for (std::size_t count = 0; !elements.next_record().empty(); ++count) {
      std::span<const std::byte>& in = elements.next_record();
      if (const auto part = take<std::uint16_t>(in); part == block_end) {
        if (!downstream.end_block()) return false;
      } else if (const serialised element = take_sized(in); take<bool>(verdicts[part].next_record())) {
        if (!downstream.emit(element)) return false;
      }
      if (count % 512 != 0) continue;
      stop_();
      if (!downstream.wanted()) return false;
    }
    return true;
  }

  stop_check stop_;
  std::size_t budget_;
  spill_file file_;
  spill_log elements_;
  std::vector<partition> parts_;
  std::size_t slices_ = 1;
};

deferred_keys::deferred_keys(const run& owner, std::size_t budget) : state_(std::make_unique<state>(owner, budget)) {}
deferred_keys::~deferred_keys() = default;

void deferred_keys::add_seen(std::uint64_t hash, serialised key) { state_->add_seen(hash, key); }

void deferred_keys::defer(std::uint64_t hash, serialised key, serialised element) { state_->defer(hash, key, element); }

void deferred_keys::end_block() { state_->end_block(); }

bool deferred_keys::resolve(const key_set& set, const receiver& downstream) { return state_->resolve(set, downstream); }

}  // namespace numastream::detail
