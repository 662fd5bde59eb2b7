#include "numastream/detail/collectors/groups/overflow_log.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "numastream/detail/keys/numbering.hpp"
#include "numastream/detail/memory/serialise.hpp"

namespace numastream::detail {

void overflow_log::add(std::shared_ptr<overflow_batch> batch, std::size_t items, const key_sketch& keys) {
  batches_.push_back(std::move(batch));
  taken_in_.push_back(items);
  items_ += items;
  keys_.add(keys);
}

void overflow_log::append(overflow_log&& later) {
  std::ranges::move(later.batches_, std::back_inserter(batches_));
  std::ranges::copy(later.taken_in_, std::back_inserter(taken_in_));
  items_ += later.items_;
  keys_.add(later.keys_);
  note_arrivals(later.arrivals_.size(), [&](std::size_t i) { return later.arrivals_[i]; });
}

bool overflow_log::is_repetitive(std::size_t entry_size) const noexcept {
  return items_ * entry_size > std::size_t{16} << 20U && items_ > 8 * keys_.estimate();
}

void overflow_log::enclose(bool may_grow, function_ref<std::shared_ptr<overflow_batch>(overflow_batch)> keep) {
  std::size_t first = 0;
  std::size_t total = std::reduce(taken_in_.begin(), taken_in_.end());
  while (may_grow && first + 2 < taken_in_.size() && 2 * taken_in_[first] > total) total -= taken_in_[first++];
  overflow_batch enclosure{.holds = overflow_batch::kind::enclosure};
  std::ranges::move(std::span(batches_).subspan(first), std::back_inserter(enclosure.enclosed));
  batches_.resize(first);
  batches_.push_back(keep(std::move(enclosure)));
  taken_in_.resize(first);
  taken_in_.push_back(total);
  items_ = keys_.estimate();
}

void overflow_log::note_arrivals(std::size_t keys, function_ref<std::uint64_t(std::size_t)> hash_at) {
  if (keys == 0 || arrivals_.size() >= most_ordered_keys) return;
  for (std::size_t i = 0; i < keys; ++i) arrivals_.push_back(hash_at(i));
  hash_numbering numbering;
  const std::size_t different = numbering.number(arrivals_);
  for (std::size_t i = 0; i < arrivals_.size(); ++i) arrivals_[numbering.numbers()[i]] = arrivals_[i];
  arrivals_.resize(different);
}

std::size_t overflow_log::resident_bytes() const noexcept {
  std::size_t total = 0;
  for (const std::shared_ptr<overflow_batch>& batch : batches_) total += sizeof *batch + batch->resident_bytes;
  return total;
}

void overflow_log::put(bytes& out, std::size_t first, std::size_t last, overflow_batch::writer write_items) const {
  put_batches(out, batches_, first, last, write_items);
  detail::put(out, taken_in_);
  detail::put(out, items_);
  detail::put(out, keys_);
  detail::put(out, arrivals_);
}

void overflow_log::take(std::span<const std::byte>& in) {
  batches_ = take_batches(in);
  taken_in_ = detail::take<std::vector<std::size_t>>(in);
  items_ = detail::take<std::size_t>(in);
  keys_ = detail::take<key_sketch>(in);
  arrivals_ = detail::take<std::vector<std::uint64_t>>(in);
}

std::vector<std::uint32_t> order_of_arrival(std::vector<std::uint64_t> arrivals, std::size_t keys,
                                            function_ref<std::uint64_t(std::size_t)> hash_at) {
  for (std::size_t i = 0; i < keys; ++i) arrivals.push_back(hash_at(i));
  hash_numbering numbering;
  numbering.number(arrivals);
  const std::uint32_t* const ranks = numbering.numbers() + (arrivals.size() - keys);
  std::vector<std::uint32_t> order(keys);
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t position) { return ranks[position]; });
  return order;
}

}  // namespace numastream::detail
