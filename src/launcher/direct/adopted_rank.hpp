#pragma once

#include "launcher/agent/host_plan.hpp"
#include "launcher/direct/task_rank.hpp"
#include "launcher/loop/packet_channel.hpp"

namespace ductile::launcher {

/// Why a job cannot do what needs a new process for this rank, and the cure.
inline constexpr std::string_view adopted_rank_advice =
    "its task runs the program within a script or a tool, or loads MPI late as Python does; put `ductile "
    "task` "
    "directly before the program";

/// A process that has started its stand-in from MPI_Init, and waits there to become a rank.
class AdoptedRank final : public TaskRank, Pinned {
 public:
  AdoptedRank(EventLoop& loop, os::Descriptor socket, PortableProgram program, Ended ended);

  RankStarted start(const StartRank& order, std::map<int, PassedDescriptor> passed) override;
  void end_soon() override;
  void clear() override;
  TaskState state() const override { return {{}, std::string(adopted_rank_advice)}; }
  void finish(int status) override;

 private:
  enum class Stage : std::uint8_t { waiting, running, ended };

  void serve();
  void look();
  void report_end(int wait_status);

  PortableProgram program_;
  Ended ended_;
  std::optional<PacketChannel> channel_;
  pid_t pid_;
  Stage stage_ = Stage::waiting;
  Timer next_look_;
  Timer kill_timer_;
};

}  // namespace ductile::launcher
