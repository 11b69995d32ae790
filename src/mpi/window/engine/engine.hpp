#pragma once

#include <span>
#include <utility>
#include <vector>

#include "base/function_ref.hpp"
#include "messaging/access.hpp"
#include "mpi/window/engine/server.hpp"

namespace ductile::mpi::rma {

/// What a member knows of another as a target.
struct Target {
  ExposedMemory exposed;
  Displacement unit = 1;
  ProcessId process{};
  /// The memory is in this process or the window is a shared one, so it is in reach however the job is
  /// attached.
  bool is_always_direct = false;
};

/// Carries out one member's transfers and locks, without regard to epochs. For each step it chooses anew
/// between loads and stores on the target's memory, and a command to the target's Server.
///
/// Once the window is broken, every function that is called without access closes it and fails. So no
/// transfer touches the program's buffers after that error.
///
/// The endpoint's lock guards it. Callers hold no Access, except where a function says so.
class Engine : Pinned {
 public:
  Engine(const WindowGroup& group, std::vector<Target> targets);

  /// Begins to execute commands.
  void open();
  /// Takes everything back from the endpoint. That is needless once the endpoint has failed.
  void close();

  // These need no access.

  messaging::Endpoint& endpoint() const { return endpoint_; }
  bool is_broken() const { return group_.is_broken(); }
  Rank rank() const { return team_.rank; }
  Rank size() const { return size_; }
  bool has_rank(Rank rank) const { return rank >= 0 && rank < size_; }
  const Target& target(Rank rank) const { return targets_[rank]; }

  // For a caller that has access.

  const Accumulator& accumulator_for(const Update& update) { return buffers_->accumulator_for(update); }

  /// Whether the caller may work on that rank's memory itself, until it gives up its access.
  bool is_direct(Rank rank) const {
    const Target& target = targets_[rank];
    if (target.is_always_direct) {
      return true;
    }
    const PeerLink* link = links_.find(rank);
    return target.exposed.locks != nullptr && endpoint_.shares_memory_with(target.process) &&
           (link == nullptr || link->is_settled());
  }

  /// Whether nothing is under way to that rank, or to any, and nothing remains to be reported.
  bool is_quiet(Rank rank) const {
    const PeerLink* link = links_.find(rank);
    return link == nullptr || (link->is_settled() && !link->was_refused);
  }

  bool is_quiet() const;

  /// Whether it is time for a call that need not wait to make progress. A program may spin on such calls.
  bool is_progress_due() {
    const bool is_due = !try_skip_progress();
    calls_ = is_due ? 0 : calls_;
    return is_due;
  }

  /// Counts such a call, unless progress is due.
  bool try_skip_progress() {
    const unsigned calls_per_progress = expects_commands_ ? 4 : 64;
    const bool may_skip = calls_ + 1 < calls_per_progress;
    calls_ += may_skip ? 1 : 0;
    return may_skip;
  }

  /// Only stores need a fence to complete them.
  void note_store() { has_stored_ = true; }
  bool take_need_of_fence() { return std::exchange(has_stored_, false); }

  /// Uses up that many completions of origins, if they have come.
  bool try_take_completions(Count count);

  // For a caller that has none.

  /// On return the source is free. The result is there once `completion` says so, or after `await`.
  void carry_out(Rank rank, const RmaTransfer& transfer, Completion* completion);

  void lock(Rank rank, LockMode mode);
  /// Takes every rank's shared lock.
  void lock_all();

  /// Each of these begins its work, and `await` ends it.
  void request_ack(Rank rank);
  void unlock(Rank rank);
  void announce_post(Rank rank);
  void announce_completion(Rank rank);

  /// Waits until all that has been sent to the rank has left, and all that was asked of it has come.
  void await(Rank rank);
  void await_commands(Rank rank);
  void await_post(Rank rank);
  /// The ranks for which the functions above have anything to do.
  std::vector<Rank> linked_ranks();
  /// Fails, once, if one of the ranks has refused an access.
  void report_refusals(std::span<const Rank> ranks);

  /// Waits for a condition, which is asked with access and never again once it was true.
  void wait_until(std::optional<Rank> rank, FunctionRef<bool()> is_done);
  /// The same for one that only other ranks' calls make true. It fails if those are known never to come.
  void wait_for_calls(std::optional<Rank> rank, FunctionRef<bool()> is_done);

  /// Does some work with access.
  template <class Work>
  void enter(Work work) {
    if (const messaging::Access access(endpoint_); !is_broken()) [[likely]] {
      return work();
    }
    close_and_fail();
  }

 private:
  /// Wakes a waiting thread so that it tries a guard again, since nobody announces that a guard is free.
  struct RetryAlarm final : messaging::ProgressTimer {
    void on_timer() override {}
  };

  /// These three return how many bytes the step covered, which is none if it must wait.
  Bytes try_step(Rank rank, const RmaTransfer& transfer, Bytes done, Completion* completion);
  Bytes try_direct_step(Rank rank, const RmaTransfer& transfer, Bytes done, const TargetBytes& place);
  Bytes send_step(PeerLink& link, const RmaTransfer& transfer, Bytes done, const TargetBytes& place);

  bool try_request_lock(Rank rank, LockMode mode, TargetLocks::Outcome& outcome);
  void try_jump_queue(Rank rank, bool by_command);
  /// Asks all these ranks at once for their shared locks, and keeps those before the first that is not free.
  /// It returns that rank, or `end`.
  Rank lock_free_ranks(Rank first, Rank end);
  void await_mark(Rank rank, bool with_answers);
  void schedule_retry();
  void wait_even_if_broken(std::optional<Rank> rank, FunctionRef<bool()> is_done);
  [[noreturn, gnu::cold]] void close_and_fail();

  const WindowGroup group_;
  const collective::Team& team_;
  messaging::Endpoint& endpoint_;
  const Rank size_;
  const std::vector<Target> targets_;
  PeerLinks links_;
  const std::unique_ptr<StepBuffers> buffers_;
  unsigned calls_ = 0;
  bool expects_commands_;
  bool has_stored_ = false;
  RetryAlarm retry_alarm_;
  Server server_;
};

[[noreturn, gnu::cold]] void fail_not_attached(Rank rank);
[[noreturn, gnu::cold]] void fail_broken();

}  // namespace ductile::mpi::rma
