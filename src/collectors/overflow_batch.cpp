#include "numastream/detail/collectors/groups/overflow_batch.hpp"

#include "numastream/detail/memory/serialise.hpp"

namespace numastream::detail {
namespace {

struct stored_in_memory : byte_store {
  void read(std::uint64_t offset, std::size_t size, bytes& out) const override {
    out.append(held.data() + offset, size);
  }

  bytes held;
};

}  // namespace

void overflow_batch::write(std::size_t part, writer write_items, bytes& out) const {
  if (slices[part].size == 0) return;
  if (store) {
    store->read(slices[part].start, slices[part].size, out);
  } else {
    write_items(holds, slices[part], out);
  }
}

void put_batches(bytes& out, const overflow_batches& batches, std::size_t first, std::size_t last,
                 overflow_batch::writer write_items) {
  put_size(out, batches.size());
  bytes items;
  for (const std::shared_ptr<overflow_batch>& batch : batches) {
    put(out, batch->holds);
    if (batch->holds == overflow_batch::kind::enclosure) {
      put_batches(out, batch->enclosed, first, last, write_items);
      continue;
    }
    for (std::size_t part = 0; part < overflow_partitions; ++part) {
      items.clear();
      if (first <= part && part < last) batch->write(part, write_items, items);
      put_sized(out, items);
    }
  }
}

overflow_batches take_batches(std::span<const std::byte>& in) {
  overflow_batches batches(take_size(in));
  for (std::shared_ptr<overflow_batch>& batch : batches) {
    batch = std::make_shared<overflow_batch>();
    batch->holds = take<overflow_batch::kind>(in);
    if (batch->holds == overflow_batch::kind::enclosure) {
      batch->enclosed = take_batches(in);
      continue;
    }
    const auto store = std::make_shared<stored_in_memory>();
    for (overflow_batch::slice& slice : batch->slices) {
      const std::span<const std::byte> items = take_sized(in);
      slice = {store->held.size(), items.size()};
      store->held.append(items.data(), items.size());
    }
    batch->store = store;
  }
  return batches;
}

}  // namespace numastream::detail
