#pragma once

#include <set>

#include "launcher/agent/host_plan.hpp"
#include "launcher/direct/task_input.hpp"
#include "launcher/direct/task_output.hpp"
#include "launcher/direct/task_rank.hpp"
#include "launcher/process/helper_process.hpp"

namespace ductile::launcher {

/// A rank that the stand-in starts, as often as the agent asks.
class ChildRank final : public TaskRank, Pinned {
 public:
  ChildRank(const SpawnContext& spawn_context, PortableProgram program, Ended ended);
  ~ChildRank() override { spawn_context_.reaper.kill_descendants(); }

  RankStarted start(const StartRank& order, std::map<int, PassedDescriptor> passed) override;
  void note_end(const RankEnded& child) override;
  void clear() override;
  TaskState state() const override {
    return {input_ ? std::optional(input_->position()) : std::nullopt, obstacle_};
  }

 private:
  os::Descriptor open_input(const StartRank& order);

  SpawnContext spawn_context_;
  PortableProgram program_;
  Ended ended_;
  std::string obstacle_;
  std::optional<TaskInput> input_;
  TaskOutput output_{STDOUT_FILENO};
  TaskOutput errors_{STDERR_FILENO};
  /// A checkpoint knows what a rank has inherited by finding it in the rank's parent.
  std::map<int, PassedDescriptor> passed_;
  std::set<pid_t> running_;
};

}  // namespace ductile::launcher
