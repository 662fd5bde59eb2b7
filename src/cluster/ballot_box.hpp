#pragma once

#include <mpi.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "numastream/detail/schedule/block_plan.hpp"

namespace numastream::detail {

/// Unwinds a rank that has learnt of another's failure. It never leaves `rank_link::together`.
struct interruption {
  bool has_voted;
};

/// How ranks learn that one of them has failed, or has ended the stream.
///
/// They vote before every transfer. A rank in a long block would come to that late, or never, so word also goes out
/// ahead of the vote. None of it is still under way afterwards.
class ballot_box {
 public:
  explicit ballot_box(MPI_Comm ranks);

  /// Votes to go on, and throws `interruption` if any rank has failed.
  void go_on();
  /// The same, and returns every rank's number, which rides along.
  std::vector<std::size_t> go_on_with(std::size_t number);
  /// The same, for `rank_link::agree_on_end`.
  std::size_t agree_on_end(std::size_t last_block);

  void vote_failed();
  /// For a rank that was interrupted before it had voted.
  void vote_late();
  /// The lowest rank that voted that it had failed.
  [[nodiscard]] std::optional<int> first_failure() const;

  /// For `rank_link::still_wants`. Any thread may call it between votes.
  bool still_wants(std::size_t block);

 private:
  struct ballot {
    std::size_t failed = 0;
    std::size_t number = 0;
    std::size_t last_block = endless;
  };

  void vote(const ballot& own);
  void vote_to_go_on(const ballot& own);
  [[nodiscard]] bool has_message(int tag) const;
  void look_for_news();
  void hear_of_end(int sender);

  MPI_Comm ranks_;
  int rank_ = 0;
  int size_ = 1;
  std::vector<ballot> ballots_;    // Of the last vote.
  std::vector<MPI_Request> sent_;  // With room for all, since a rank that has run out of memory must still vote.

  std::thread::id thread_ = std::this_thread::get_id();
  bool any_thread_may_look_ = false;
  std::mutex looking_;
  std::atomic<std::int64_t> next_look_ = 0;
  std::atomic<std::size_t> heard_end_ = endless;
  std::vector<bool> heard_from_;
};

}  // namespace numastream::detail
