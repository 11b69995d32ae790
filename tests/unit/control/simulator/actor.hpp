#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "control/protocol/job_messages.hpp"

namespace ductile::control {

class Simulation;

/// One start of a modelled process: its link to the controller, and what the library does on it for every
/// program. A program derives from it, and names each next step as a continuation.
class Actor {
 public:
  using Step = std::function<void()>;
  using Continuation = std::function<void(const Reply&)>;

  struct Birth {
    Simulation& simulation;
    Incarnation who;
    /// It moves this many times less often than the quickest.
    unsigned sloth = 1;
  };

  explicit Actor(const Birth& birth);
  virtual ~Actor() = default;

  Incarnation who() const { return who_; }
  ProcessId id() const { return who_.process; }
  bool is_alive() const { return is_alive_; }
  /// The controller has given it up. It may run on for a while.
  bool is_discarded() const { return is_discarded_; }
  bool is_greeted() const { return is_greeted_; }

  void kill(int signal);
  /// For a program that cannot be run. It must be called before the first move.
  void fail_to_start();
  void ask_to_reattach();

  // For the simulation.
  unsigned sloth() const { return sloth_; }
  bool can_move() const;
  bool is_spent() const { return !is_alive_ && outbox_.empty(); }
  void move();
  void tell(const ToRank& message);
  void discard() { is_discarded_ = true; }

 protected:
  /// What `main` does before it needs MPI.
  virtual void boot() { connect(); }
  virtual void begin(const Welcome& welcome) = 0;
  /// Gets every message but Welcome and Answer.
  virtual void hear(const ToRank& /*message*/) {}

  void connect();
  void say(FromRank message);
  Ticket ask(Ask ask, Continuation next);
  /// The program's next step, at some time when the condition holds.
  void later(Step step, std::function<bool()> condition = nullptr);
  /// Sends a message that a round of quiescing must not lose.
  void send_frame(Actor& receiver);
  /// Closes the last session, and exits.
  void leave();
  /// Finalizes the world model, and then exits as `leave` does.
  void finalize();
  void exit(int code);

  Simulation& simulation() const { return simulation_; }
  Epoch epoch() const { return epoch_; }

 private:
  bool can_work() const;
  void receive(const ToRank& message);
  void follow_round(const ToRank& message);
  void take_frame();
  void attach(Attachment attachment);
  void die(Event end);

  Simulation& simulation_;
  Incarnation who_;
  unsigned sloth_;
  bool is_alive_ = true;
  bool is_discarded_ = false;
  bool has_connected_ = false;
  /// Whether the Welcome has reached the agent, and whether the process has read it.
  bool is_welcomed_ = false;
  bool is_greeted_ = false;
  std::deque<ToRank> inbox_;
  std::deque<Event> outbox_;

  Epoch epoch_{};
  Step step_;
  std::function<bool()> condition_;
  Ticket latest_ticket_{};
  std::map<Ticket, Continuation> inquiries_;

  int unanswered_reattachments_ = 0;
  /// The round in which it has stopped sending, and whether it still reports what it receives.
  std::optional<std::uint32_t> round_;
  bool is_draining_ = false;
  Generation generation_{};
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
  /// The generations of the frames that are on their way to it.
  std::multiset<Generation> frames_;
};

}  // namespace ductile::control
