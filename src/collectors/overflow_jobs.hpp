#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <vector>

#include "numastream/detail/collectors/groups/overflow_keeper.hpp"
#include "numastream/detail/memory/spill_file.hpp"

namespace numastream::detail {

/// A way to free the memory of overflow batches. Any thread may do any partition, and `finish` follows them all.
class overflow_job {
 public:
  virtual ~overflow_job() = default;
  virtual void do_partition(std::size_t part, const overflow_keeper::typed_work& work) = 0;
  virtual void finish() = 0;
};

class spilled_segment;

/// Folds the batches of an enclosure into one entry for each key, which go to `file` unless that is null.
class settling_job : public overflow_job {
 public:
  settling_job(std::shared_ptr<overflow_batch> enclosure, std::shared_ptr<spill_file> file);
  void do_partition(std::size_t part, const overflow_keeper::typed_work& work) override;
  void finish() override;

 private:
  std::shared_ptr<overflow_batch> enclosure_;
  std::array<overflow_keeper::settled_slice, overflow_partitions> settled_{};
  std::shared_ptr<spilled_segment> segment_;
};

/// Writes batches to a file, with the slices of each partition side by side.
class spilling_job : public overflow_job {
 public:
  spilling_job(const std::vector<std::weak_ptr<overflow_batch>>& resident, std::shared_ptr<spill_file> file);
  void do_partition(std::size_t part, const overflow_keeper::typed_work& work) override;
  void finish() override;

 private:
  overflow_batches batches_;
  std::shared_ptr<spilled_segment> segment_;
};

}  // namespace numastream::detail
