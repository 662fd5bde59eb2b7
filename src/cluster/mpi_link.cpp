#include "cluster/mpi_link.hpp"

#include <algorithm>
#include <optional>
#include <thread>

#include "cluster/ballot_box.hpp"
#include "cluster/failure.hpp"
#include "cluster/host_cpus.hpp"
#include "numastream/detail/memory/budget.hpp"
#include "numastream/error.hpp"
#include "schedule/pass.hpp"

namespace numastream::detail {
namespace {

constexpr int data_tag = 0;  // The ballot box has the others.

/// MPI counts in `int`, so larger buffers go in parts.
template <class Byte, class Action>
void in_parts(std::span<Byte> buffer, const Action& action) {
  constexpr std::size_t largest = std::size_t{1} << 30U;
  for (std::size_t done = 0; done < buffer.size(); done += largest) {
    action(buffer.data() + done, static_cast<int>(std::min(largest, buffer.size() - done)));
  }
}

/// Sends and receives that are under way together.
class request_group {
 public:
  explicit request_group(MPI_Comm ranks) : ranks_(ranks) {}

  void send(chunk data, std::size_t rank) noexcept {
    in_parts(data, [&](const std::byte* part, int size) {
      MPI_Isend(part, size, MPI_BYTE, static_cast<int>(rank), data_tag, ranks_, &requests_.emplace_back());
    });
  }
  void receive(std::span<std::byte> room, std::size_t rank) noexcept {
    in_parts(room, [&](std::byte* part, int size) {
      MPI_Irecv(part, size, MPI_BYTE, static_cast<int>(rank), data_tag, ranks_, &requests_.emplace_back());
    });
  }
  void wait() noexcept {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }

 private:
  MPI_Comm ranks_;
  std::vector<MPI_Request> requests_;
};

class mpi_link final : public rank_link {
 public:
  explicit mpi_link(MPI_Comm ranks) {
    MPI_Comm_dup(ranks, &ranks_);
    // MPI's state is undefined after an error of its own, so ending the job is the only way not to hang.
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
    votes_.emplace(ranks_);
    MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host_);
  }
  mpi_link(const mpi_link&) = delete;
  mpi_link& operator=(const mpi_link&) = delete;
  ~mpi_link() override {
    int ended = 0;
    MPI_Finalized(&ended);
    if (ended != 0 || std::this_thread::get_id() != thread_) return;
    MPI_Comm_free(&host_);
    MPI_Comm_free(&ranks_);
  }

  void divide_host() { executor_ = own_part_of(executor::standard()); }

  [[nodiscard]] std::size_t rank() const noexcept override { return static_cast<std::size_t>(rank_); }
  [[nodiscard]] std::size_t size() const noexcept override { return static_cast<std::size_t>(size_); }
  [[nodiscard]] const executor& own_executor() const noexcept override { return *executor_; }

  executor own_part_of(const executor& wanted) override {
    int place = 0;
    int neighbours = 0;
    MPI_Comm_rank(host_, &place);
    MPI_Comm_size(host_, &neighbours);
    const cpu_mask own = mask_of(wanted.layout().cpus());
    std::vector<cpu_mask> masks(static_cast<std::size_t>(neighbours));
    votes_->go_on();
    MPI_Allgather(&own, sizeof own, MPI_BYTE, masks.data(), sizeof own, MPI_BYTE, host_);
    return confined(wanted, divide_cpus(wanted.topology(), masks, static_cast<std::size_t>(place)), masks.size());
  }

  void together(function_ref<void()> job) override {
    if (std::this_thread::get_id() != thread_ || busy_ || inside_block()) {
      throw error("a terminal across ranks must be called by the thread that made the cluster, and not in a callback");
    }
    std::exception_ptr own;
    busy_ = true;
    try {
      job();
      votes_->go_on();
    } catch (const interruption& stopped) {
      if (!stopped.has_voted) votes_->vote_late();
    } catch (...) {
      own = std::current_exception();
      votes_->vote_failed();
    }
    busy_ = false;
    if (const std::optional<int> first = votes_->first_failure()) share_failure(*first, own);
  }

  bool still_wants(std::size_t block) override { return votes_->still_wants(block); }
  std::size_t agree_on_end(std::size_t last_block) override { return votes_->agree_on_end(last_block); }
  std::vector<std::size_t> all_gather(std::size_t own) override { return votes_->go_on_with(own); }

  delivery transfer(std::span<const chunk_list* const> outgoing, std::span<const std::size_t> senders) override {
    std::vector<envelope> messages;
    std::vector<std::pair<std::size_t, std::size_t>> routes;  // A rank, and its message.
    for (std::size_t rank = 0; rank < outgoing.size(); ++rank) {
      if (outgoing[rank] == nullptr) continue;
      if (rank == 0 || outgoing[rank] != outgoing[rank - 1]) messages.push_back(wrap(*outgoing[rank]));
      routes.emplace_back(rank, messages.size() - 1);
    }
    std::vector<envelope> incoming(senders.size());
    request_group requests(ranks_);

    votes_->go_on();
    for (std::size_t i = 0; i < senders.size(); ++i) requests.receive(incoming[i].header_bytes(), senders[i]);
    for (const auto& [rank, index] : routes) requests.send(messages[index].header_bytes(), rank);
    requests.wait();

    std::size_t total = 0;
    for (const envelope& each : incoming) total += each.header.bytes;
    require_room(total, "what other ranks send");
    delivery arrived;
    std::size_t chunks = 0;
    for (envelope& each : incoming) {
      chunks += each.header.chunks;
      each.sizes.resize(each.header.chunks);
      each.room = allocate(each.header.bytes);
    }
    arrived.chunks.reserve(chunks);
    arrived.storage.reserve(incoming.size());

    votes_->go_on();
    for (std::size_t i = 0; i < senders.size(); ++i) {
      requests.receive(std::as_writable_bytes(std::span(incoming[i].sizes)), senders[i]);
    }
    for (const auto& [rank, index] : routes) requests.send(chunk_of(messages[index].sizes), rank);
    requests.wait();

    for (std::size_t i = 0; i < senders.size(); ++i) {
      std::span rest = incoming[i].room_bytes();
      if (incoming[i].is_packed()) requests.receive(rest, senders[i]);
      for (const std::size_t size : incoming[i].sizes) {
        const std::span room = std::exchange(rest, rest.subspan(size)).first(size);
        if (!incoming[i].is_packed()) requests.receive(room, senders[i]);
        arrived.chunks.emplace_back(room);
      }
      arrived.storage.push_back(std::move(incoming[i].room));
    }
    for (const auto& [rank, index] : routes) {
      if (messages[index].is_packed()) {
        requests.send(messages[index].room_bytes(), rank);
      } else {
        for (const chunk each : *outgoing[rank]) requests.send(each, rank);
      }
    }
    requests.wait();
    return arrived;
  }

  delivery broadcast(chunk own) override {
    const std::size_t size = all_gather(own.size()).front();
    require_room(size, "what rank 0 sends");
    delivery arrived;
    const std::span room(arrived.storage.emplace_back(allocate(size)).data(), size);
    arrived.chunks.emplace_back(room);
    if (rank_ == 0) std::ranges::copy(own, room.begin());
    votes_->go_on();
    broadcast_from(0, room);
    return arrived;
  }

 private:
  /// What describes a message, and the memory in which it is packed or arrives.
  struct envelope {
    struct {
      std::size_t chunks = 0;
      std::size_t bytes = 0;
    } header;
    std::vector<std::size_t> sizes;
    slab room;

    /// Small chunks are copied together and sent as one. Large ones are sent from where they lie.
    [[nodiscard]] bool is_packed() const noexcept { return header.chunks > 1 && header.bytes / header.chunks < 32768; }
    std::span<std::byte> header_bytes() noexcept { return std::as_writable_bytes(std::span(&header, 1)); }
    [[nodiscard]] std::span<std::byte> room_bytes() const noexcept { return {room.data(), header.bytes}; }
  };

  /// Pooled memory saves the kernel clearing fresh pages for every message. A long one is spread over the nodes
  /// instead.
  [[nodiscard]] slab allocate(std::size_t size) const {
    const bool is_pooled = size <= slab::largest_pooled && executor_->placement() != placement::inherited;
    return {size, is_pooled ? placement(placement::caller) : executor_->placement(), executor_->layout()};
  }

  [[nodiscard]] envelope wrap(const chunk_list& chunks) const {
    envelope whole;
    whole.header.chunks = chunks.size();
    for (const chunk each : chunks) whole.header.bytes += whole.sizes.emplace_back(each.size());
    if (whole.is_packed()) {
      require_room(whole.header.bytes, "what this rank sends");
      whole.room = allocate(whole.header.bytes);
      std::byte* next = whole.room_bytes().data();
      for (const chunk each : chunks) next = std::ranges::copy(each, next).out;
    }
    return whole;
  }

  void broadcast_from(int root, std::span<std::byte> data) const {
    in_parts(data, [&](std::byte* part, int size) { MPI_Bcast(part, size, MPI_BYTE, root, ranks_); });
  }

  /// Every rank throws the exception of the lowest that failed.
  [[noreturn]] void share_failure(int first, const std::exception_ptr& own) {
    bytes described = first == rank_ ? describe_failure(own) : bytes();
    std::size_t size = described.size();
    broadcast_from(first, std::as_writable_bytes(std::span(&size, 1)));
    described.resize(size);
    broadcast_from(first, described);
    // A rank that exits ends the job, so none may until all have unwound, and removed what they had half made.
    MPI_Barrier(ranks_);
    throw_failure(described, first, own);
  }

  MPI_Comm ranks_ = MPI_COMM_NULL;
  MPI_Comm host_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  std::thread::id thread_ = std::this_thread::get_id();
  std::optional<executor> executor_;
  bool busy_ = false;
  std::optional<ballot_box> votes_;
};

}  // namespace

std::shared_ptr<rank_link> connect(MPI_Comm ranks) {
  const auto link = std::make_shared<mpi_link>(ranks);
  link->together([&] { link->divide_host(); });
  return link;
}

}  // namespace numastream::detail
