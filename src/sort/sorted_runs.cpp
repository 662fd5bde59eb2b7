#include "sort/sorted_runs.hpp"

#include <algorithm>
#include <optional>

#include "sort/merge_plan.hpp"

namespace numastream::detail {
namespace {

// Writers of one file take turns in the kernel, but a file for each of hundreds of workers would be too many.
constexpr std::size_t most_files = 16;

class spilled_run final : public spilled_elements {
 public:
  spilled_run(paged_run elements, std::list<spill_file> files, const element_codec& codec, const run& owner)
      : elements_(std::move(elements)),
        files_(std::move(files)),
        codec_(codec),
        owner_(owner.inner()),
        windows_(owner) {}

  [[nodiscard]] std::size_t size() const noexcept override { return elements_.size(); }

  element_span read(const block& at, std::size_t lo, std::size_t hi) override {
    window& own = windows_[at.seat];
    if (!own.page) own.page.emplace(codec_);
    if (lo - own.start >= own.page->size()) {
      const std::size_t index = elements_.page_at(lo);
      own.start = elements_.start_of(index);
      own.page->reset(elements_.start_of(index + 1) - own.start, owner_);
      elements_.read(own.start, elements_.start_of(index + 1), *own.page);
    }
    return {own.page->at(lo - own.start), std::min(hi, own.start + own.page->size()) - lo};
  }

 private:
  struct window {
    std::optional<element_buffer> page;
    std::size_t start = 0;
  };

  paged_run elements_;
  std::list<spill_file> files_;
  const element_codec& codec_;
  run owner_;  // Its own, since an inner stream's is gone by the time it is read.
  per_seat<window> windows_;
};

}  // namespace

std::size_t run_store::worker_bytes() const { return std::max<std::size_t>(share_.limit() / owner_.seats(), 65536); }

std::size_t run_store::page_cost() const { return std::clamp<std::size_t>(worker_bytes() / 1024, 4096, 524288); }

paged_run run_store::sort_and_write(const sort_source& elements, const sort_rules& rules) {
  paged_run written;
  rules.sort(elements, owner_.inner(), [&](sorted_view sorted) {
    std::unique_lock lock(mutex_);
    if (files_.size() < std::min(2 * owner_.seats(), most_files)) {
      files_.emplace_back(owner_);
    } else {
      files_.splice(files_.end(), files_, files_.begin());
    }
    spill_file& file = files_.back();
    lock.unlock();
    for (bytes scratch; written.size() < elements.size;) {
      owner_.stop()();
      written.write_page(sorted, elements.size, rules, page_cost(), file, scratch);
    }
  });
  return written;
}

void run_store::add(place where, const sort_source& elements) {
  paged_run written = sort_and_write(elements, rules_);
  const std::scoped_lock lock(mutex_);
  added_.emplace(where, std::move(written));
}

// A part is merged by sorting it again. That is as fast as a heap of runs, and needs no second algorithm for each key.
std::vector<paged_run> run_store::merge_neighbours(const std::vector<paged_run>& runs) {
  const sort_rules& rules = rules_.for_merging != nullptr ? *rules_.for_merging : rules_;
  std::size_t largest_page = 1;
  for (const paged_run& each : runs) {
    for (const paged_run::page& page : each.pages()) largest_page = std::max(largest_page, page.cost);
  }
  const std::size_t width = std::max<std::size_t>(worker_bytes() / 4 / largest_page, 4);
  const std::size_t groups = (runs.size() + width - 1) / width;
  std::vector<std::optional<merge_plan>> plans(groups);
  owner_.for_each_task(groups, [&](std::size_t group) {
    const std::size_t first = group * runs.size() / groups;
    const std::size_t last = (group + 1) * runs.size() / groups;
    plans[group].emplace(std::span(runs).subspan(first, last - first), worker_bytes() / 4 * 3, rules, owner_);
  });

  struct part {
    std::size_t group;
    std::size_t index;
    paged_run merged{};
  };
  std::vector<part> parts;
  for (std::size_t group = 0; group < groups; ++group) {
    for (std::size_t index = 0; index < plans[group]->parts(); ++index) parts.push_back({group, index});
  }
  owner_.for_each_task(parts.size(), [&](std::size_t task) { plans[parts[task].group]->locate(parts[task].index); });
  for (std::optional<merge_plan>& plan : plans) plan->settle();
  owner_.for_each_task(parts.size(), [&](std::size_t task) {
    element_buffer loaded = plans[parts[task].group]->load(parts[task].index);
    const element_span all{loaded.at(0), loaded.size()};
    parts[task].merged = sort_and_write({{&all, 1}, all.size, [&] { loaded.release(); }}, rules);
  });

  std::vector<paged_run> merged(groups);
  for (const part& each : parts) merged[each.group].append(each.merged);
  return merged;
}

std::shared_ptr<spilled_elements> run_store::merge_all() {
  std::vector<paged_run> runs;
  for (auto& [where, each] : std::exchange(added_, {})) runs.push_back(std::move(each));
  while (runs.size() > 1) {
    std::list<spill_file> read_files = std::exchange(files_, {});
    runs = merge_neighbours(runs);
    // Closing a file drops its pages from the cache, which is work enough to share.
    std::vector<std::optional<spill_file>> closing(std::move_iterator(read_files.begin()),
                                                   std::move_iterator(read_files.end()));
    owner_.for_each_task(closing.size(), [&](std::size_t index) { closing[index].reset(); });
  }
  runs.resize(1);
  return std::make_shared<spilled_run>(std::move(runs.front()), std::move(files_), rules_.codec, owner_);
}

}  // namespace numastream::detail
