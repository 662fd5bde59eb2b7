#include "collectors/overflow_jobs.hpp"

#include <algorithm>
#include <utility>

namespace numastream::detail {

// What one job wrote, which is one stretch of the file. Its disk space goes back when its last batch has gone.
class spilled_segment : public byte_store {
 public:
  explicit spilled_segment(std::shared_ptr<spill_file> file) noexcept : file_(std::move(file)) {}
  spilled_segment(const spilled_segment&) = delete;
  spilled_segment& operator=(const spilled_segment&) = delete;

  ~spilled_segment() override {
    std::uint64_t start = UINT64_MAX;
    std::size_t size = 0;
    for (const overflow_batch::slice& each : written_) {
      if (each.size > 0) start = std::min(start, each.start);
      size += each.size;
    }
    // The last to go need not bother.
    if (size > 0 && file_.use_count() > 1) file_->discard(start, size);
  }

  std::uint64_t write(std::size_t part, const bytes& items) {
    written_[part] = {file_->append(items), items.size()};
    return written_[part].start;
  }

  void read(std::uint64_t offset, std::size_t size, bytes& out) const override {
    out.resize(out.size() + size);
    file_->read(offset, {out.end() - size, size});
  }

 private:
  std::shared_ptr<spill_file> file_;
  std::array<overflow_batch::slice, overflow_partitions> written_{};
};

settling_job::settling_job(std::shared_ptr<overflow_batch> enclosure, std::shared_ptr<spill_file> file)
    : enclosure_(std::move(enclosure)), segment_(file ? std::make_shared<spilled_segment>(std::move(file)) : nullptr) {}

void settling_job::do_partition(std::size_t part, const overflow_keeper::typed_work& work) {
  settled_[part] = work.fold(enclosure_->enclosed, part);
  if (!segment_) return;
  bytes entries;
  work.write_items(overflow_batch::kind::entries, settled_[part].entries, entries);
  settled_[part] = {{segment_->write(part, entries), entries.size()}, nullptr, 0};
}

void settling_job::finish() {
  overflow_batch entries{.store = segment_};
  for (std::size_t part = 0; part < overflow_partitions; ++part) {
    entries.slices[part] = settled_[part].entries;
    entries.owners.push_back(std::move(settled_[part].owner));
    entries.resident_bytes += settled_[part].resident_bytes;
  }
  *enclosure_ = std::move(entries);
}

spilling_job::spilling_job(const std::vector<std::weak_ptr<overflow_batch>>& resident, std::shared_ptr<spill_file> file)
    : segment_(std::make_shared<spilled_segment>(std::move(file))) {
  for (const std::weak_ptr<overflow_batch>& each : resident) {
    if (std::shared_ptr<overflow_batch> batch = each.lock()) batches_.push_back(std::move(batch));
  }
}

void spilling_job::do_partition(std::size_t part, const overflow_keeper::typed_work& work) {
  bytes items;
  for (const std::shared_ptr<overflow_batch>& batch : batches_) {
    const std::size_t start = items.size();
    batch->write(part, work.write_items, items);
    batch->slices[part] = {start, items.size() - start};
  }
  const std::uint64_t offset = segment_->write(part, items);
  for (const std::shared_ptr<overflow_batch>& batch : batches_) batch->slices[part].start += offset;
}

void spilling_job::finish() {
  for (const std::shared_ptr<overflow_batch>& batch : batches_) {
    batch->store = segment_;
    batch->owners.clear();
    batch->resident_bytes = 0;
  }
}

}  // namespace numastream::detail
