#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <vector>

#include "mpi/job/nudge_timer.hpp"
#include "mpi/window/engine/protocol.hpp"
#include "mpi/window/engine/window_group.hpp"

namespace ductile::mpi::rma {

/// Counts the answers that a request still lacks.
struct Completion : RefCounted {
  std::atomic<Count> missing{0};
  /// It is set before the count falls.
  ErrorClass error = ErrorClass::success;
};

/// All that is under way between a window's member and one other. Callers have access to the endpoint.
///
/// While the other owes it something and is silent, it nudges that process, ever less often. So a target
/// makes progress while it computes, and one that is in an MPI call is seldom disturbed.
class PeerLink final : messaging::Task, NudgeTimer {
 public:
  /// Counts of the commands that have left and of the answers that have come.
  struct Mark {
    std::uint64_t commands = 0;
    std::uint64_t answers = 0;
  };

  PeerLink(const WindowGroup& group, Rank peer);

  Rank peer() const { return peer_; }

  // As the origin.

  /// The bytes are free on return.
  void send_command(std::span<const std::byte> bytes);
  void send_command(const RmaCommand& command);
  /// The data must stay until the command has left.
  void send_bulk(const datatype::Buffer& data);
  /// The next answer goes to `size` packed bytes of `result`, from `offset` on.
  void expect(const datatype::Buffer& result, Bytes offset, Bytes size, Completion* completion);
  /// `is_queued` says that the origin is in the lock's queue already, and has sent no command for that.
  void expect_grant(bool is_queued);
  void note_grant();
  bool awaits_grant() const { return awaits_grant_; }

  /// Whether the origin may ask for more, which the target might have to keep.
  bool has_room() const;
  /// Whether the target is known to have executed every command, so that a direct access overtakes none.
  bool is_settled() const { return !needs_ack && answers_.empty(); }

  Mark begun() const { return {over_.commands + commands_.size(), over_.answers + answers_.size()}; }
  bool has_reached(Mark mark) const {
    return over_.commands >= mark.commands && over_.answers >= mark.answers;
  }

  /// A command without an answer has been sent since the last that wanted an ack.
  bool needs_ack = false;
  /// The target has refused a command, and the program has yet to hear of it.
  bool was_refused = false;
  /// The answer to the last `try_lock`.
  bool was_denied = false;
  /// The posts that no MPI_Win_start has used yet.
  Count posts = 0;

  // As the target.

  void send_answer(std::span<const std::byte> bytes);
  /// The data must stay until the origin has it.
  void send_answer_in_place(const datatype::Buffer& data);

  /// A command of the peer's has been refused since its last ack.
  bool has_refused = false;

  // For closing.

  /// For a broken window: cancels what can be. The link is idle soon after.
  void give_up();
  /// Whether the endpoint has let go of all its operations.
  bool is_idle() const { return commands_.empty() && answers_.empty() && sent_answers_.empty(); }
  /// It must be idle.
  void withdraw();

 private:
  struct PendingSend {
    messaging::Send send;
    std::vector<std::byte> copy;
  };

  struct Answer {
    messaging::Receive receive;
    Ref<Completion> completion;
    // These are for a result that is not contiguous.
    std::vector<std::byte> staging;
    datatype::Buffer result;
    Bytes offset = 0;
    Ref<const datatype::Layout> layout;
  };

  enum class Lifetime : bool { call, transfer };

  bool advance() override;
  void on_timer() override;

  void send(std::list<PendingSend>& queue, const messaging::Envelope& envelope, const datatype::Buffer& data,
            Lifetime lifetime);
  void take(Answer& answer);
  bool is_owed() const;
  void watch();

  const WindowGroup& group_;
  const collective::Team& team_;
  messaging::Endpoint& endpoint_;
  const Rank peer_;
  const Address address_;
  std::list<PendingSend> commands_;
  std::list<Answer> answers_;
  std::list<PendingSend> sent_answers_;
  Mark over_;
  Bytes expected_bytes_ = 0;
  bool awaits_grant_ = false;
  bool has_given_up_ = false;
  std::byte ack_{};
};

/// A member's links, each made on first use.
class PeerLinks {
 public:
  explicit PeerLinks(const WindowGroup& group) : group_(group), by_rank_(group.team.size()) {}

  PeerLink* find(Rank rank) const { return by_rank_[rank]; }

  PeerLink& operator[](Rank rank) {
    if (by_rank_[rank] == nullptr) {
      by_rank_[rank] = made_.emplace_back(std::make_unique<PeerLink>(group_, rank)).get();
    }
    return *by_rank_[rank];
  }

  const std::vector<std::unique_ptr<PeerLink>>& made() const { return made_; }

 private:
  const WindowGroup& group_;
  std::vector<PeerLink*> by_rank_;
  std::vector<std::unique_ptr<PeerLink>> made_;
};

}  // namespace ductile::mpi::rma
