#include "stress/trial.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "numastream/error.hpp"
#include "stress/faults.hpp"
#include "stress/inside_tbb.hpp"
#include "stress/subject.hpp"
#include "support/executors.hpp"

namespace stress {
namespace {

namespace ns = numastream;
using property::step;

constexpr auto relaxed = std::memory_order_relaxed;
constexpr std::string_view old_contents = "the_old_file";

/// What the hook does, once.
enum class deed : std::uint8_t { nothing, throws, stops, nests, nests_inside_tbb };
constexpr std::array deed_names{"nothing", "throws", "stops", "nests", "nests inside oneTBB"};

struct planted_failure {};

/// With the smallest budget there is.
const std::vector<ns::executor>& spilling_executors() {
  static const auto all = [] {
    std::vector<ns::executor> made;
    for (const ns::executor& like : support::executors()) {
      made.emplace_back(ns::executor_options{
          .stealing = like.stealing(), .workers = like.workers(), .topology = like.topology(), .memory = "64K"});
    }
    return made;
  }();
  return all;
}

struct plan {
  explicit plan(std::uint64_t seed) {
    std::seed_seq halves{seed, seed >> 32U};
    std::mt19937 random(halves);
    const auto one_in = [&](unsigned odds) { return random() % odds == 0; };
    text = property::random_program(random, property::all_stages());
    number& size = text.source.argument;
    if (size > 600 && !one_in(4)) size /= 16;
    spills = one_in(12);
    if (spills) add_much_to_keep(random);
    if (one_in(10)) {
      text.source.name = "channel";
    } else if (one_in(3)) {
      text.source.name = file_formats[random() % file_formats.size()];
      size = one_in(100) ? file_lengths.back() : *std::ranges::lower_bound(file_lengths, size);
    }
    if (!spills && one_in(5)) text.terminal.name = "write";
    text.stages.insert(text.stages.begin() + (random() % (text.stages.size() + 1)), {"hook"});
    action = static_cast<deed>(random() % deed_names.size());
    acts_at_call = random() % (one_in(2) ? 4 : size + 1);
    executor = random() % support::executors().size();
    grain = size > 600 ? std::array{0, 1000}[random() % 2] : std::array{0, 0, 1, 3, 100}[random() % 5];
    measured = one_in(4);
    watches_progress = one_in(4);
  }

  void add_much_to_keep(std::mt19937& random) {
    text.source.argument = 2000 + (random() % 7000);
    text.stages.resize(std::min<std::size_t>(text.stages.size(), 2));
    const step keeper{std::array{"distinct", "sorted_by", "group"}[random() % 3],
                      static_cast<number>(1 + (random() % 9000))};
    if (keeper.name == "group") {
      text.terminal = keeper;
    } else {
      text.stages.insert(text.stages.begin() + (random() % (text.stages.size() + 1)), keeper);
    }
    text.stages.insert(text.stages.begin(), {"widen", static_cast<number>(2 + (random() % 30))});
  }

  /// Whether an exception may lie past a cut, and be dropped.
  [[nodiscard]] bool may_end_early() const {
    const auto cuts = [](const step& stage) { return stage.name == "limit" || stage.name == "take_while"; };
    return text.terminal.name == "find_first" || std::ranges::any_of(text.stages, cuts);
  }

  program text;
  deed action;
  std::size_t acts_at_call;
  std::size_t executor;
  std::size_t grain;
  bool spills;
  bool measured;
  bool watches_progress;
};

class trial {
 public:
  trial(std::uint64_t seed, arena& shared, bool may_nest) : seed_(seed), plan_(seed), shared_(shared) {
    if (!may_nest && plan_.action >= deed::nests) plan_.action = deed::nothing;
    if (writes()) {
      output_ = shared.output_folder + "/" + std::to_string(seed) + "." + format_of(plan_.text.terminal);
      std::ofstream(output_) << old_contents;
    }
  }

  void run() {
    const ending end = run_pipeline();
    ended_.store(true, relaxed);
    require(running_.load(relaxed) == 0, "a callback outlived the terminal");
    if (end == ending::answered) {
      require(!acted(deed::throws) || plan_.may_end_early(), "an exception was lost");
      require(!acted(deed::stops) || plan_.may_end_early(), "a stop was ignored");
      if (writes()) answer_ = read_back(output_, format_of(plan_.text.terminal));
      require(comparable(answer_) == comparable(property::run_as_loops(plan_.text)), "the answer is wrong");
    } else if (writes()) {
      std::string contents;
      std::getline(std::ifstream(output_), contents, '\0');
      require(contents == old_contents, "a failed write changed the old file");
    }
    if (writes()) std::filesystem::remove(output_);
    shared_.endings[static_cast<std::size_t>(end)].fetch_add(1, relaxed);
  }

  void require(bool holds, const std::string& otherwise) const {
    if (!holds) fail(otherwise + ", in " + describe_trial(seed_));
  }

 private:
  [[nodiscard]] bool writes() const { return plan_.text.terminal.name == "write"; }
  [[nodiscard]] bool acted(deed action) const { return plan_.action == action && calls_ > plan_.acts_at_call; }

  /// Groups are pairs of a key and a digest. Only up to 4,096 of them come in order of first occurrence.
  [[nodiscard]] numbers comparable(numbers answer) const {
    if (plan_.text.terminal.name != "group" || answer.size() / 2 <= 4096) return answer;
    numbers groups;
    for (std::size_t i = 0; i < answer.size(); i += 2) groups.push_back((answer[i] * 1009) + answer[i + 1]);
    std::ranges::sort(groups);
    return groups;
  }

  ending run_pipeline() {
    ns::locality_report report;
    try {
      answer_ = run_exposed(plan_.text,
                            {.executor = &(plan_.spills ? spilling_executors() : support::executors())[plan_.executor],
                             .grain = plan_.grain,
                             .stop = plan_.action == deed::stops ? stop_.get_token() : shared_.round_stop,
                             .report = plan_.measured ? &report : nullptr,
                             .watches_progress = plan_.watches_progress,
                             .hook = [this] { hook(); },
                             .input_folder = shared_.input_folder,
                             .output = output_});
      return ending::answered;
    } catch (const planted_failure&) {
      require(acted(deed::throws), "it threw another pipeline's exception");
      return ending::threw;
    } catch (const ns::cancelled&) {
      require(acted(deed::stops) || shared_.round_stop.stop_requested(), "it was cancelled unasked");
      return ending::cancelled;
    } catch (const std::bad_alloc&) {
      require(possible(fault::allocation), "it ran out of memory");
      return ending::out_of_memory;
    } catch (const ns::error& problem) {
      const std::string message = problem.what();
      require(possible(fault::full_disk) && message.find("No space left on device") != std::string::npos, message);
      return message.starts_with("spill file") ? ending::spill_disk_full : ending::disk_full;
    }
  }

  void hook() {
    if (ended_.load(relaxed)) fail("a callback ran after its terminal had returned");
    if (calls_.fetch_add(1, relaxed) != plan_.acts_at_call) return;
    if (plan_.action == deed::throws) throw planted_failure();
    running_.fetch_add(1, relaxed);
    const exposure spared(false);
    const auto nest = [this](int number) {
      shared_.nested.fetch_add(1, relaxed);
      run_trial(seed_ + (std::uint64_t{0x9e3779b97f4a7c15} * (number + 1)), shared_, false);
    };
    if (plan_.action == deed::stops) stop_.request_stop();
    if (plan_.action == deed::nests) nest(0);
    if (plan_.action == deed::nests_inside_tbb) inside_tbb(2, nest);
    running_.fetch_sub(1, relaxed);
  }

  std::uint64_t seed_;
  plan plan_;
  arena& shared_;
  std::string output_;
  std::stop_source stop_;
  numbers answer_;
  std::atomic<std::size_t> calls_{0};
  std::atomic<int> running_{0};
  std::atomic<bool> ended_{false};
};

}  // namespace

void make_executors() { static_cast<void>(spilling_executors()); }

void run_trial(std::uint64_t seed, arena& shared, bool may_nest) noexcept {
  const exposure spared(false);
  trial one(seed, shared, may_nest);
  try {
    one.run();
  } catch (const std::exception& problem) {
    one.require(false, problem.what());
  }
}

std::string describe_trial(std::uint64_t seed) {
  const plan one(seed);
  return "pipeline " + std::to_string(seed) + ": " + to_string(one.text) + "on executor " +
         std::to_string(one.executor) + (one.spills ? " with 64K and grain " : " with grain ") +
         std::to_string(one.grain) + ", whose hook " + deed_names[static_cast<std::size_t>(one.action)] + " at call " +
         std::to_string(one.acts_at_call);
}

void fail(const std::string& message) {
  std::fprintf(stderr, "FAILED: %s\n", message.c_str());
  std::abort();
}

}  // namespace stress
