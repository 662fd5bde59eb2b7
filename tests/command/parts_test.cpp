// The pieces that a one-node machine, or one without hardware counters, does not reach through the command.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/perf_event.h>

#include <numeric>
#include <set>

#include "command/host/host.hpp"
#include "command/locality/study.hpp"
#include "command/matrix/matrix.hpp"
#include "command/support/text.hpp"
#include "command/tune/trial.hpp"
#include "made_up_trial.hpp"
#include "numastream/error.hpp"

namespace {

namespace ns = numastream;
using namespace ns::command;
using testing::Contains;
using testing::HasSubstr;

TEST(command_text, counts_are_plain_or_powers_of_two) {
  EXPECT_EQ(parse_count("2^26", 1, UINT64_MAX), 67108864);
  EXPECT_EQ(parse_count("1000", 1, 1000), 1000);
  for (const char* bad : {"", "0", "-1", "2^", "2^64", "2^-1", "3^2", "1e3", "12 ", "1.5", "99999999999999999999"}) {
    EXPECT_THROW(parse_count(bad, 1, UINT64_MAX), ns::error) << bad;
  }
}

TEST(command_text, users_text_stays_text) {
  EXPECT_EQ(escape_html("<a href=\"x\">&"), "&lt;a href=&quot;x&quot;&gt;&amp;");
  EXPECT_EQ(csv_line({"a,b", "say \"x\"", "=1+1", " @x", "\t-2", "", "a\nb", "1.5"}),
            "\"a,b\",\"say \"\"x\"\"\",'=1+1,' @x,' -2,,a b,1.5\n");
  EXPECT_EQ(shell_words({"a", "", "it's $x", "on_node(1)"}), "a '' 'it'\\''s $x' 'on_node(1)'");
}

TEST(host, frequency_scaling_is_a_hazard) {
  const ns::topology machine = ns::topology::detect();
  host_settings host;
  host.governor = "performance";
  EXPECT_THAT(measurement_hazards(machine, host), testing::Not(Contains(HasSubstr("Frequency"))));
  host.governor = "powersave";
  EXPECT_THAT(measurement_hazards(machine, host), Contains(HasSubstr("the governor is powersave")));
}

TEST(host, node_events_are_trusted_only_where_their_meaning_is_known) {
  EXPECT_EQ(node_access_meaning_on("GenuineIntel", 6, 85), node_access_meaning::local);
  EXPECT_EQ(node_access_meaning_on("AuthenticAMD", 16, 2), node_access_meaning::local_and_remote);
  EXPECT_EQ(node_access_meaning_on("AuthenticAMD", 25, 1), node_access_meaning::unknown);
  EXPECT_EQ(node_access_meaning_on("", 0, 0), node_access_meaning::unknown);
}

TEST(host, a_counter_sees_threads_that_start_later) {
  std::optional<event_counter> nanoseconds;
  try {
    nanoseconds.emplace(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
  } catch (const std::system_error& refusal) {
    GTEST_SKIP() << refusal.what();
  }
  std::jthread([] {
    for (timespec used{}; used.tv_nsec < 50'000'000;) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  }).join();
  EXPECT_GE(nanoseconds->read(), 40'000'000U);
}

TEST(locality_plan, york_is_the_papers_twelve_and_ours_at_two_sizes) {
  locality_options options;
  options.york = true;
  const study_plan plan = plan_study(options, ns::topology::detect());
  EXPECT_EQ(plan.runs, 200);
  ASSERT_EQ(plan.configurations.size(), 26);
  for (const std::uint64_t count : {1 << 26, 1 << 28}) {
    std::set<std::pair<source, ns::affinity>> java;
    int enforced = 0;
    for (const configuration& one : plan.configurations) {
      if (one.count != count) continue;
      const bool as_java = one.policy.stealing == ns::stealing::any &&
                           (!one.holds_array() || one.policy.placement == ns::placement::caller);
      if (as_java) java.emplace(one.source, one.policy.affinity);
      enforced +=
          one.policy.stealing == ns::stealing::none && one.policy.placement == ns::placement::partitioned ? 1 : 0;
    }
    EXPECT_EQ(java.size(), 12);
    EXPECT_EQ(enforced, 1);
  }
}

TEST(locality_plan, configurations_that_disagree_are_an_error) {
  const std::vector<measurements> earlier{{.setup = {.count = 10}, .answer = "aa"}};
  const configuration same_job{.count = 10, .kernel = kernel::openssl, .source = source::stored};
  EXPECT_NO_THROW(check_answer(earlier, same_job, "aa"));
  EXPECT_THROW(check_answer(earlier, same_job, "bb"), ns::error);
  EXPECT_NO_THROW(check_answer(earlier, {.count = 11}, "bb"));
  EXPECT_NO_THROW(check_answer(earlier, {.count = 10, .kernel = kernel::sum}, "55"));
}

TEST(locality_plan, the_gather_scatters_within_each_window) {
  for (const std::uint64_t count : {1, 2, 1000, 4096, 5001}) {
    std::set<std::uint64_t> seen;
    std::set<std::uint64_t> strides;
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::uint64_t partner = gather_partner(i, count, 1024);
      ASSERT_LT(partner, count);
      ASSERT_EQ(partner / 1024, i / 1024);
      seen.insert(partner);
      if (i > 0) strides.insert(partner - gather_partner(i - 1, count, 1024));
    }
    EXPECT_EQ(seen.size(), count);
    EXPECT_GE(strides.size(), std::min<std::uint64_t>(count - 1, 32));
  }
}

TEST(matrix, the_chase_visits_every_link_before_it_repeats) {
  std::vector<std::uint64_t> words(16000);
  link_random_cycle(words, 16);
  int steps = 1;
  int forward = 0;
  for (std::uint64_t at = words[0]; at != 0; at = words[at], ++steps) forward += words[at] == at + 16 ? 1 : 0;
  EXPECT_EQ(steps, 1000);
  EXPECT_LT(forward, 10);
}

TEST(matrix, the_penalty_compares_measured_remote_cells_with_local_ones) {
  std::vector<matrix_cell> cells{{0, 0, 1, {100, 100, 900}}, {1, 1, 1, {100}}, {0, 2, 1, {}, {}, {}, "unverified"}};
  EXPECT_EQ(remote_to_local(cells, &matrix_cell::latency_nanoseconds), std::nullopt);
  cells.insert(cells.end(), {{0, 1, 1, {116}}, {1, 0, 1, {120}}});
  EXPECT_DOUBLE_EQ(remote_to_local(cells, &matrix_cell::latency_nanoseconds).value(), 1.18);
}

TEST(tune_league, finds_where_more_workers_stop_helping) {
  const league all = compare({honoured({.workers = 1}, 8), honoured({.workers = 2}, 4), honoured({.workers = 4}, 2.01),
                              honoured({.workers = 8}, 2), honoured({.workers = 16}, 3)},
                             "");
  EXPECT_EQ(all.ranked[0].setting.workers, 8);
  EXPECT_EQ(all.enough_workers(), 4);
}

TEST(tune_league, an_explicit_placement_overrides_the_others_but_a_sequential_run_overrides_nothing) {
  std::vector trials{honoured({.placement = ns::placement::caller, .workers = 4}, 2), honoured({.workers = 4}, 1)};
  for (trial& one : trials) {
    one.seen.whole.values_in_effect["placement"].insert("caller");
    one.seen.whole.values_in_effect["workers"].insert("1");
  }
  const league all = compare(trials, "");
  ASSERT_EQ(all.ranked.size(), 1);
  EXPECT_EQ(all.ranked[0].setting.placement, ns::placement::caller);
  EXPECT_EQ(all.unranked.at(0).status, trial_status::overridden);
}

}  // namespace
