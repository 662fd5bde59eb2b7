#pragma once

#include <cstddef>
#include <memory>

#include "numastream/detail/sort/sort_rules.hpp"

namespace numastream::detail {

/// An `item_writer` for each seat of a store, made by the worker that first asks for it.
class item_writers {
 public:
  item_writers(page_store& store, const sort_rules& rules) : store_(store), rules_(rules), writers_(store.owner()) {}

  /// The partitioner of the first call is the one that counts, and it must last until `finish`.
  item_writer& of(std::size_t seat, partitioner partitions_of = all_in_one_partition) {
    if (!writers_[seat]) writers_[seat] = rules_.make_writer(store_, seat, partitions_of);
    return *writers_[seat];
  }

  /// Closes their last pages, and destroys them.
  void finish() {
    store_.owner().for_each_task(writers_.size(), [&](std::size_t seat) {
      if (writers_[seat]) writers_[seat]->builder().close();
      writers_[seat].reset();
    });
  }

 private:
  page_store& store_;
  const sort_rules& rules_;
  per_seat<std::unique_ptr<item_writer>> writers_;
};

}  // namespace numastream::detail
