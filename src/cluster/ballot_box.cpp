#include "cluster/ballot_box.hpp"

#include <algorithm>

#include "schedule/pass.hpp"

namespace numastream::detail {
namespace {

constexpr int alarm_tag = 1;
constexpr int end_tag = 2;
constexpr std::int64_t nanoseconds_between_looks = 2'000'000;

}  // namespace

ballot_box::ballot_box(MPI_Comm ranks) : ranks_(ranks) {
  MPI_Comm_rank(ranks_, &rank_);
  MPI_Comm_size(ranks_, &size_);
  ballots_.resize(static_cast<std::size_t>(size_));
  heard_from_.resize(ballots_.size());
  sent_.reserve(ballots_.size());
  int threading = 0;
  MPI_Query_thread(&threading);
  any_thread_may_look_ = threading >= MPI_THREAD_SERIALIZED;
}

void ballot_box::go_on() { vote_to_go_on({}); }

std::vector<std::size_t> ballot_box::go_on_with(std::size_t number) {
  vote_to_go_on({.number = number});
  std::vector<std::size_t> all(ballots_.size());
  std::ranges::transform(ballots_, all.begin(), &ballot::number);
  return all;
}

std::size_t ballot_box::agree_on_end(std::size_t last_block) {
  vote_to_go_on({.last_block = last_block});
  return std::ranges::min(ballots_, {}, &ballot::last_block).last_block;
}

void ballot_box::vote_failed() { vote({.failed = 1}); }
void ballot_box::vote_late() { vote({}); }

std::optional<int> ballot_box::first_failure() const {
  const auto first = std::ranges::find_if(ballots_, &ballot::failed);
  return first == ballots_.end() ? std::nullopt : std::optional(static_cast<int>(first - ballots_.begin()));
}

bool ballot_box::still_wants(std::size_t block) {
  if (size_ > 1 && (any_thread_may_look_ || std::this_thread::get_id() == thread_) && now() >= next_look_) {
    if (const std::unique_lock lock(looking_, std::try_to_lock); lock.owns_lock()) look_for_news();
  }
  return block <= heard_end_;
}

void ballot_box::vote(const ballot& own) {
  // An alarm is for every rank. An end matters only to higher ones, which have the later blocks.
  for (int rank = 0; rank < size_; ++rank) {
    if (own.failed == 0 && (own.last_block == endless || rank <= rank_)) continue;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(&own.last_block, sizeof own.last_block, MPI_BYTE, rank, own.failed != 0 ? alarm_tag : end_tag, ranks_,
              &request);
    sent_.push_back(request);
  }
  MPI_Allgather(&own, sizeof own, MPI_BYTE, ballots_.data(), sizeof own, MPI_BYTE, ranks_);
  for (int rank = 0; rank < size_; ++rank) {
    ballot other = ballots_[static_cast<std::size_t>(rank)];
    if (other.failed != 0) {
      MPI_Recv(&other.last_block, sizeof other.last_block, MPI_BYTE, rank, alarm_tag, ranks_, MPI_STATUS_IGNORE);
    } else if (other.last_block != endless && rank < rank_ && !heard_from_[static_cast<std::size_t>(rank)]) {
      hear_of_end(rank);
    }
  }
  MPI_Waitall(static_cast<int>(sent_.size()), sent_.data(), MPI_STATUSES_IGNORE);
  sent_.clear();
  heard_from_.assign(heard_from_.size(), false);
  heard_end_ = endless;
}

void ballot_box::vote_to_go_on(const ballot& own) {
  vote(own);
  if (first_failure()) throw interruption{.has_voted = true};
}

bool ballot_box::has_message(int tag) const {
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, tag, ranks_, &found, MPI_STATUS_IGNORE);
  return found != 0;
}

void ballot_box::look_for_news() {
  next_look_ = now() + nanoseconds_between_looks;
  if (has_message(alarm_tag)) throw interruption{.has_voted = false};
  while (has_message(end_tag)) hear_of_end(MPI_ANY_SOURCE);
}

void ballot_box::hear_of_end(int sender) {
  std::size_t last_block = 0;
  MPI_Status status;
  MPI_Recv(&last_block, sizeof last_block, MPI_BYTE, sender, end_tag, ranks_, &status);
  heard_from_[static_cast<std::size_t>(status.MPI_SOURCE)] = true;
  heard_end_ = std::min<std::size_t>(heard_end_, last_block);
}

}  // namespace numastream::detail
