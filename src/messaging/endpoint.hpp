#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>

#include "base/error.hpp"
#include "base/intrusive_list.hpp"
#include "messaging/activity_monitor.hpp"
#include "messaging/biased_lock.hpp"
#include "messaging/contexts.hpp"
#include "messaging/lane.hpp"
#include "messaging/matcher.hpp"
#include "messaging/operation.hpp"
#include "messaging/peer.hpp"
#include "messaging/progress_timer.hpp"
#include "messaging/stall_timer.hpp"
#include "messaging/statistics.hpp"
#include "messaging/wait_registry.hpp"
#include "transport/channel_set.hpp"

namespace ductile::messaging {

/// What an endpoint needs from the process around it.
class EndpointOwner {
 public:
  /// Has another process handle what it has been sent, even if it is computing.
  virtual void nudge(ProcessId process) = 0;
  /// An MPI call is about to use an endpoint on which report_entries was called.
  virtual void before_entry() = 0;
  virtual WaitRegistry& wait_registry() = 0;
  virtual const KnownFailures& failures() const = 0;
  /// Ends the whole job, and does not return.
  virtual void end_job(const std::string& reason) = 0;

 protected:
  ~EndpointOwner() = default;
};

/// All endpoints of one member.
using LaneEndpoints = std::array<Endpoint*, lane_count>;

/// The unit of rank, matching and progress. Endpoints share no lock and no hot cache line.
///
/// Except where a function says otherwise, its caller holds the endpoint's lock: by an Access, or for long,
/// as the service thread does. For a rollback, all endpoints of a process fail together. They then let go of
/// every operation, without completing it, and each Access throws until they are revived. Where the job goes
/// on without a process, only the operations that need that process complete, with a FailureCause. Any other
/// exception, such as running out of memory, ends the job: a frame is lost with it, and peers would wait for
/// ever.
class alignas(2 * cache_line) Endpoint {
 public:
  Endpoint(Address address, CreditPlan credit, EndpointOwner& owner);
  ~Endpoint();

  /// These need no access.
  Address address() const { return address_; }
  BiasedLock& lock() { return lock_; }
  ActivityMonitor& activity() { return activity_; }
  WaitRegistry& wait_registry() { return owner_.wait_registry(); }
  const KnownFailures& failures() const { return owner_.failures(); }
  ContextTable& contexts() { return contexts_; }

  /// These are for the tool interface, and need no access either.
  Bytes credit_per_peer() const { return credit_reserve_.plan().per_peer; }
  const Statistics& statistics() const { return statistics_; }
  const RelaxedCounter& unexpected_total() const { return matcher_.unexpected().total(); }
  const RelaxedCounter& unexpected_now() const { return matcher_.unexpected().size(); }

  /// Null while this is its member's only endpoint. A wait on one lane keeps the others moving.
  const LaneEndpoints* lanes() const { return lanes_.load(std::memory_order_acquire); }
  void set_lanes(const LaneEndpoints& lanes) { lanes_.store(&lanes, std::memory_order_release); }

  // Communication.

  /// Sends a small message at once, or does nothing and returns false. For the id see Send.
  bool try_send(Address destination, const Envelope& envelope, const datatype::Buffer& buffer,
                std::uint64_t payload_id = 0) {
    const bool is_sent =
        buffer.is_contiguous() && contexts_.failure_cause_of(envelope.context) == FailureCause::none &&
        guarded([&] {
          return outbound_to(destination).try_send_eager(envelope, buffer.data(), buffer.size(), payload_id);
        });
    if (is_sent) {
      statistics_.count_sent(buffer.size());
    }
    return is_sent;
  }

  /// Lets the short path find the member that has this rank in the context.
  void remember(Context& context, ContextId id, Rank rank, Address member) {
    PeerCache::Entry& entry = context.peer_cache().entry_for(rank);
    if (!entry.is_for(rank) && !contexts_.may_be_impaired(id)) {
      entry = {rank, &peers_[on_lane(member, lane_)]};
    }
  }

  std::uint64_t next_payload_id() { return ++last_payload_id_; }

  void start(Send& send);
  /// The same for a collective, which was under way before anything impaired its context. A send that need
  /// not wait for its receiver then succeeds all the same, since the sender's result does not depend on it.
  void continue_collective(Send& send);

  /// While a collective is under way, a failure discards no message that it may yet receive.
  void note_collective_begun() { ++collectives_under_way_; }
  void note_collective_ended() {
    if (--collectives_under_way_ == 0 && keeps_doomed_messages_) [[unlikely]] {
      discard_doomed_messages();
    }
  }

  void start(Receive& receive) {
    begin(receive);
    guarded([&] {
      if (contexts_.may_be_impaired(receive.envelope.context)) [[unlikely]] {
        start_impaired(receive);
      } else if (UnexpectedMessage* message = matcher_.unexpected().find(receive.envelope)) {
        deliver_unexpected(matcher_.unexpected().take(*message), receive);
      } else {
        matcher_.post(receive);
      }
    });
  }

  /// Receives a message that take_message gave out.
  void start(Receive& receive, std::unique_ptr<UnexpectedMessage> message);

  /// Advances the task for the first time.
  void start(Task& task);

  /// For operations that a higher layer completes itself.
  static void begin(Operation& operation) {
    operation.is_complete_.store(false, std::memory_order_relaxed);
    operation.was_cancelled_ = false;
    operation.failure_cause_ = FailureCause::none;
  }

  void complete(Operation& operation) {
    Task* task = operation.task;
    operation.is_complete_.store(true, std::memory_order_release);
    if (task != nullptr) {
      schedule(*task);
    }
    wake_if_sleeping();
  }

  /// An operation that cannot be cancelled any more completes as usual.
  void cancel(Send& send);
  void cancel(Receive& receive);

  /// Cancels the operation, which then completes with that cause. A receive that has been matched is left to
  /// finish.
  void abandon(Send& send, FailureCause cause);
  void abandon(Receive& receive, FailureCause cause);
  /// How often abandon_stalled has been called. A probe has no operation to abandon, and watches this
  /// instead.
  std::uint32_t stalls() const { return stalls_; }

  const UnexpectedMessage* find_message(const Envelope& wanted) { return matcher_.unexpected().find(wanted); }
  std::unique_ptr<UnexpectedMessage> take_message(const Envelope& wanted);

  // Progress.

  /// Moves frames and advances tasks, and says whether anything happened.
  bool progress() {
    return guarded([&] {
      const bool moved = move_frames();
      if (moved) {
        stall_timer_.note_frame();
      } else if (depends_on_peers()) [[unlikely]] {
        nudge_stalled_peers();
      } else {
        stall_timer_.note_nothing_owed();
      }
      if (!timers_.empty()) [[unlikely]] {
        timers_.run_due(os::now());
      }
      return (!ready_tasks_.empty() && advance_tasks()) || moved;
    });
  }

  /// Whether `progress` is known to have nothing to do.
  bool is_idle() const {
    return deferred_.empty() && ready_tasks_.empty() && helping_.empty() && receiving_.empty() &&
           channels_->is_quiet();
  }

  /// Like `progress`, but it runs none of the program's code, so the service thread may call it. It advances
  /// only the tasks that allow that.
  bool async_progress();
  bool is_in_async_progress() const { return is_in_async_progress_; }

  /// Sets the timer, or changes its time if it is already set.
  void set_timer(ProgressTimer& timer, os::Nanoseconds time);
  /// Has another process make progress, even if it is computing.
  void nudge(ProcessId process) { owner_.nudge(process); }
  /// Whether frames to that process travel through memory, as the endpoint is attached now.
  bool shares_memory_with(ProcessId process) const { return channels_->shares_memory_with(process); }

  /// Makes ready now what the first long message would need.
  void prepare_pool() { channels_->shared_memory().pool().prepare(); }

  /// Whether a send is held up for a moment, at whose end it goes on with no frame to prompt it.
  bool is_waiting_for_pool() { return !deferred_.empty() && channels_->shared_memory().pool().is_waiting(); }

  /// When a waiting thread last yielded the caller's processor. See SpinPolicy.
  std::atomic<os::Nanoseconds>& last_yield_here() { return channels_->last_yield_here(); }
  /// Adds to the plan all that should wake a thread which sleeps on this endpoint. It fails if there is work
  /// already.
  bool try_prepare(transport::SleepPlan& plan);

  /// Has the threads that wait on this endpoint look again at what they wait for. It needs no access, but
  /// must not race with attach.
  void wake() { channels_->waker().wake(); }

  /// Has the peers on other hosts confirm that they have all frames so far.
  void request_confirmation();
  bool is_confirmed() const { return channels_->is_confirmed(); }

  /// When the service thread must make progress here, if no other thread has. It needs no access, but must
  /// not race with attach.
  os::Nanoseconds due() const { return channels_->due(); }

  // For a thread that has locked all endpoints of the process.

  /// See transport::RemoteChannels.
  void on_note(Address from, const std::string& bytes);
  void on_note_returned(Address to);
  bool is_unsettled() const { return channels_->is_unsettled(); }

  /// While it is quiescing an endpoint takes in what arrives and writes no new frame.
  void set_quiescing(bool is_quiescing);
  bool is_quiescing() const { return is_quiescing_; }
  transport::Traffic traffic(const ProcessSet& among) const { return channels_->traffic(among); }

  /// Replaces all attached state. Nothing may be under way, unless the endpoint has failed.
  void attach(std::shared_ptr<transport::Network> network);

  /// Frees what the endpoint knows of all other processes, as far as nothing refers to it. Call it after
  /// attaching, before any progress.
  void forget_all_but(const ProcessSet& processes);
  /// The network has gained or lost that job's arena.
  void renew_routes_to(JobNumber job);

  /// Completes every operation that the process's KnownFailures have doomed. Make progress afterwards, since
  /// cancelling writes frames.
  void apply_failures();
  /// Completes the program's unmatched operations with FailureCause::stalled.
  void abandon_stalled();

  void fail(const Error& error);
  void revive();
  bool has_failed() const { return failure_.has_value(); }

  /// Has EndpointOwner::before_entry called from now on.
  void report_entries();

 private:
  friend class Access;
  friend class ActiveMessageHandler;
  friend class Inbound;
  friend class Outbound;
  friend class RendezvousReceiver;
  friend class ShortPath;

  template <class Work>
  auto guarded(Work work) -> decltype(work()) {
    try {
      return work();
    } catch (...) {
      end_job_unless_failed();
      throw;
    }
  }

  /// An endpoint talks only to those on its own lane.
  Outbound& outbound_to(Address member) { return peers_[on_lane(member, lane_)].outbound; }

  bool move_frames() {
    bool moved = channels_->poll();
    if (!deferred_.empty()) {
      moved |= flush_deferred();
    }
    if (!receiving_.empty() || !helping_.empty()) [[unlikely]] {
      moved |= advance_copies();
    }
    if (moved) {
      wake_if_sleeping();
    }
    return moved;
  }

  /// A sleeping thread has arranged to be woken for the state that it saw. When another thread changes that
  /// state, the sleeper must look again.
  void wake_if_sleeping() {
    if (may_have_sleepers_) [[unlikely]] {
      wake_sleepers();
    }
  }

  void wake_sleepers();
  void end_job_unless_failed();
  void update_bias() { lock_.forbid_bias(has_failed() || reports_entries_); }
  bool flush_deferred();
  bool advance_copies();
  bool has_copy_work() const;
  /// Whether anything waits for another process's progress.
  bool depends_on_peers() {
    return !receiving_.empty() || !deferred_.empty() || channels_->shared_memory().has_backlogs();
  }
  void nudge_stalled_peers();
  bool advance_tasks();
  bool advance_async_tasks();
  void advance(Task& task);
  void schedule(Task& task);
  void start_regardless(Send& send);
  void start_impaired(Receive& receive);
  void discard_doomed_messages();
  void abandon_each(FunctionRef<FailureCause(const Operation&, const Envelope&)> find_cause);
  static void deliver_unexpected(std::unique_ptr<UnexpectedMessage> message, Receive& receive);

  // For the friends.
  Matcher& matcher() { return matcher_; }
  transport::ChannelSet& channels() { return *channels_; }
  void defer(Outbound& outbound);
  void complete_cancelled(Operation& operation);
  void complete_failed(Operation& operation, FailureCause cause);

  BiasedLock lock_;
  ActivityMonitor activity_;
  std::atomic<const LaneEndpoints*> lanes_{nullptr};
  /// What the thread that holds an Access clears to unlock.
  BiasedLock::Hold* hold_ = nullptr;
  Lane lane_;
  bool may_have_sleepers_ = false;
  bool is_quiescing_ = false;
  bool is_in_async_progress_ = false;
  bool reports_entries_ = false;
  std::uint32_t stalls_ = 0;
  std::uint64_t last_payload_id_ = 0;
  ContextTable contexts_;
  Statistics statistics_;
  std::optional<transport::ChannelSet> channels_;
  Matcher matcher_;
  CreditReserve credit_reserve_;
  PeerTable peers_{*this};
  /// The peers for which something is waiting to be written.
  IntrusiveList<Outbound, Outbound> deferred_;
  IntrusiveList<RendezvousReceiver, RendezvousReceiver> receiving_;
  IntrusiveList<CopyHelper, CopyHelper> helping_;
  StallTimer stall_timer_;
  IntrusiveList<Task, Task> ready_tasks_;
  ProgressTimers timers_;
  /// The sends whose cancellation the receiver has yet to answer.
  IntrusiveList<Send, Send> cancelling_;
  Address address_;
  EndpointOwner& owner_;
  std::optional<Error> failure_;
  std::uint32_t collectives_under_way_ = 0;
  bool keeps_doomed_messages_ = false;
  /// The choosers for ranks that share a processor. They go by the time spent copying, which is much the same
  /// for every peer, so all peers share them.
  Choosers choosers_by_work_;
};

}  // namespace ductile::messaging
