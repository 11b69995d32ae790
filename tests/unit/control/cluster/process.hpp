#pragma once

#include <list>
#include <optional>

#include "control/cluster/timeline.hpp"
#include "control/protocol/job_messages.hpp"

namespace ductile::control::simulated {

class Agent;

/// What all processes run: steps that read from the store, commit to it, and agree on what comes next.
struct Program {
  enum class Aim { work, rest, finish };

  /// Without a Reinit region, the program makes a communicator from each version of ductile://job.
  bool uses_region = false;
  /// A lazy program reads nothing from the store, and takes a step only when it is woken.
  bool is_lazy = false;
  Aim aim = Aim::work;
};

/// All that a checkpoint keeps of a process.
struct Image {
  enum class Stage {
    booting,
    entering,
    joining,
    reading,
    borrowing,
    committing,
    agreeing,
    resting,
    leaving,
    finalizing,
    exiting
  };

  Incarnation who;
  Stage stage = Stage::booting;
  /// False while the process waits for a message.
  bool is_ready = true;
  Epoch epoch{};
  Placed placed;
  /// Its communicator, and the number of its next collective question.
  Party party;
  std::uint64_t outdated = 0;
  Ticket ticket{};
  std::optional<Ticket> awaited;
  bool awaits_checkpoint = false;
  std::optional<std::uint32_t> round;
  bool is_detached = false;
  Locate reading;
  std::optional<SegmentFile> shelf;
  Bytes position = 0;
};

/// One start of a process. Unlike an Actor it is plain data, and so can be saved and moved.
class Process {
 public:
  Process(Agent& agent, Incarnation who);
  Process(Agent& agent, Image image);

  const Image& image() const { return self_; }
  bool is_at_rest() const;

  void tell(const ToRank& message);
  /// Schedules the process's next move, if it has anything to do.
  void poke();
  void wake();
  void kill();
  void discard();

 private:
  using Stage = Image::Stage;

  // What the library does.
  bool can_move() const;
  void move();
  void follow_checkpoint();
  void receive(const ToRank& message);
  void follow_round(const ToRank& message);
  void attach(const Attachment& attachment);
  void say(FromRank message);
  void ask(Question question, std::optional<Party> party = {});
  void hang_up();
  void end(Event end);

  // What the program does, in program.cpp.
  void go_to(Stage stage);
  void enter(Epoch epoch, const World& world);
  void begin_step();
  void work();
  void commit();
  void vote();
  void take(const Reply& reply);
  void take_location(const Reply& reply);
  void take_agreement(const Agreed& agreed);

  Agent& agent_;
  Timeline& timeline_;
  const Program& program_;
  Image self_;
  std::list<ToRank> inbox_;
  bool is_alive_ = true;
  bool is_poked_ = false;
  bool has_connected_ = false;
  /// The generation of the latest attachment.
  Generation generation_{};
  bool awaits_others_ = false;
  /// While its threads are parked it reads no message.
  std::optional<Attempt> parked_for_;
  bool has_written_ = false;
};

}  // namespace ductile::control::simulated
