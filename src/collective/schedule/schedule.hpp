#pragma once

#include <optional>
#include <type_traits>
#include <vector>

#include "base/error.hpp"
#include "collective/schedule/schedule_memory.hpp"
#include "collective/schedule/steps.hpp"
#include "collective/schedule/team.hpp"
#include "messaging/wait_registry.hpp"

namespace ductile::collective {

/// One rank's part in one collective. A function of collectives.hpp plans it; then it is run, or started as
/// a task, as often as is wanted. It keeps the layouts and functions that it uses, and does not need its team
/// once it is planned. If the endpoint fails, it may simply be destroyed.
class Schedule final : public messaging::Task {
 public:
  /// The cache may be null. Otherwise it outlives the schedule.
  Schedule(const Team& team, Tag tag, ScratchCache* cache = nullptr)
      : endpoint_(*team.endpoint), context_(team.context_of(Plane::collective)), tag_(tag), memory_(cache) {}

  /// Promises that the schedule is going to start as soon as it is planned, and only once. Its first small
  /// messages then leave at once, and travel while the rest is planned. The planner must hold no Access.
  void allow_early_sends() { allows_early_sends_ = true; }

  /// The caller of these holds no Access.
  void start();
  /// Starts, waits, and throws the error if there is one.
  void run();
  /// The peer that the schedule is waiting for.
  messaging::Awaited awaited() const;

  /// Starts it as a part of another task, which has access to the endpoint already.
  void start_from_task();

  /// What went wrong in the last run, once that is complete. After a mismatch the run went on, so that no
  /// peer hangs. After a failure or revocation it stopped.
  std::optional<Error> error() const;
  bool is_abandoned() const { return abandoned_for_ != messaging::FailureCause::none; }

  // For planning.

  Tag tag() const { return tag_; }
  const Step* first_step() const { return first_; }
  Step* last_step() const { return last_; }
  ScheduleMemory& memory() { return memory_; }

  template <class Kind>
  Kind& add() {
    // A send may overtake a receive that is not waited for, and no other step.
    if constexpr (!std::is_same_v<Kind, ReceiveStep>) {
      allows_early_sends_ = false;
    }
    Kind& step = memory_.make<Kind>();
    *end_ = &step;
    last_ = &step;
    end_ = &step.next;
    if constexpr (std::is_same_v<Kind, WaitStep>) {
      round_ = end_;
    }
    return step;
  }

  bool try_send_early(Address destination, const messaging::Envelope& envelope,
                      const datatype::Buffer& buffer);

  void keep(const RefCounted& object);
  /// Whether no message of the round so far is in the way of reading one contiguous buffer and writing
  /// another.
  bool is_free_for(const datatype::Buffer& read, const datatype::Buffer& written) const;

  /// Has each receive so far expect the rank that its sender has in that roster.
  void name_senders_by(const messaging::Roster& roster);

  /// Makes a message that is shorter than its buffer an error too. Where blocks are only moved, programs do
  /// get away with receive counts that are too large.
  void demand_exact_sizes() { demands_exact_sizes_ = true; }

 private:
  /// Data whose size differs from that of the buffer that it was meant for.
  struct Mismatch {
    /// Nothing for the rank's own data.
    std::optional<Rank> source;
    Bytes size;
    Bytes room;
  };

  bool advance() override;
  void perform(Step& step);
  void send(SendStep& step);
  void copy(const CopyStep& step);
  static void run_kernel(KernelStep& step);
  void call(const CallStep& step);
  bool is_settled_before(const Step* end);
  void note(const Mismatch& mismatch);
  /// Gives up the steps that are pending, and begins no more.
  void abandon(messaging::FailureCause cause);

  messaging::Endpoint& endpoint_;
  messaging::ContextId context_;
  Tag tag_;
  messaging::FailureCause abandoned_for_ = messaging::FailureCause::none;
  bool allows_early_sends_ = false;
  bool demands_exact_sizes_ = false;
  Step* first_ = nullptr;
  Step* last_ = nullptr;
  Step** end_ = &first_;
  /// Where the round that is being planned begins.
  Step** round_ = &first_;
  Step* next_ = nullptr;
  /// No step before this one is pending.
  const Step* unsettled_ = nullptr;
  /// The payload id of the latest send, which further sends of the same buffer share.
  std::uint64_t payload_id_ = 0;
  std::optional<Mismatch> mismatch_;
  std::vector<Ref<const RefCounted>> kept_;
  ScheduleMemory memory_;
};

}  // namespace ductile::collective
