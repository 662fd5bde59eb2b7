// A local share covers only the bytes whose node is known, so it never stands without the share of the others.

#include <gmock/gmock.h>

#include <fstream>

#include "command/locality/study.hpp"
#include "command/tune/tune.hpp"
#include "made_up_trial.hpp"
#include "run_command.hpp"

namespace {

namespace ns = numastream;
using namespace ns::command;
using testing::AllOf;
using testing::HasSubstr;
using unknown_bytes = command_test;

traffic local_and_unknown(std::uint64_t local, std::uint64_t unknown) {
  return {{{{0, 0}, local}}, {{"a reason", unknown}}};
}

TEST_F(unknown_bytes, stand_beside_every_local_share) {
  EXPECT_EQ(local_and_unknown(6, 0).local_share_text(), "100.0%");
  EXPECT_EQ(local_and_unknown(6, 94).local_share_text(), "100.0% (94.0% unknown)");
  EXPECT_EQ(local_and_unknown(0, 94).local_share_text(), "unknown");
  EXPECT_EQ(local_and_unknown(1'000'000, 1).summary(), "100.0% local (under 0.1% unknown)");
  EXPECT_EQ(local_and_unknown(1, 1'000'000).summary(), "100.0% local (over 99.9% unknown)");
}

TEST_F(unknown_bytes, are_in_the_headlines_of_tune_and_locality) {
  for (const ns::topology& machine : {ns::topology::detect(), ns::topology::from_synthetic("numa:2 core:2 pu:1")}) {
    for (const auto& [reads, share] :
         {std::pair(local_and_unknown(6, 94), "94.0%"), {local_and_unknown(0, 9), "100.0%"}}) {
      trial tried = honoured({.workers = 1}, 1);
      tried.seen.whole.reads = reads;
      report tuned;
      describe_trials(tuned, {tried}, machine, {});

      measurements measured{{.count = 10}};
      measured.add({.process_seconds = 1, .reads = reads});
      report studied;
      describe_study(studied, {measured}, machine, {});

      for (const report& page : {tuned, studied}) {
        EXPECT_THAT(page.finding, AllOf(HasSubstr(std::string("node of ") + share), HasSubstr("is unknown")));
        EXPECT_THAT(page.to_html(), testing::Not(testing::ContainsRegex("100.0% (local<|of the bytes would)")));
      }
    }
  }
}

TEST_F(unknown_bytes, lead_the_headline_when_a_simulated_job_reads_a_file) {
  write_machine("numa:2 core:2 pu:1");
  std::ofstream(folder.path() / "text") << std::string(3 * 2 * (16 << 10), '\n');
  const nlohmann::json result = run_for_json("tune --topology machine.xml --placement partitioned --stealing none --",
                                             {TUNE_SUBJECT, "reads", "text"});
  EXPECT_THAT(result["finding"], HasSubstr("the node of 75.0% of the bytes is unknown. Of the rest, 100.0%"));
  EXPECT_EQ(result["settings"][0]["unknown_share"], 0.75);
}

}  // namespace
