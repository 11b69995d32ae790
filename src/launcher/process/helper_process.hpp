#pragma once

#include <optional>
#include <string>

#include "launcher/loop/event_loop.hpp"
#include "launcher/process/reaper.hpp"
#include "launcher/process/spawn.hpp"

namespace ductile::launcher {

/// What it takes to start a process of the launcher's own.
struct SpawnContext {
  EventLoop& loop;
  const InheritedState& inherited_state;
  Reaper& reaper;
};

/// A program that works for the launcher, such as ssh. It gets SIGHUP if this object or the launcher ends
/// first.
class HelperProcess : Pinned {
 public:
  /// It fails if the program cannot be run. `changed` is called when it has printed something or has ended.
  HelperProcess(const SpawnContext& spawn_context, const Words& command, const Environment& environment,
                Callback changed);
  ~HelperProcess();

  /// The pipe to its standard input.
  os::Descriptor& input() { return input_; }
  /// The end of what it has printed.
  const std::string& output() const { return output_.text; }
  /// The last lines of its standard error, as one.
  std::string complaint() const;
  bool has_ended() const { return !end_watch_; }

 private:
  struct Tail {
    os::Descriptor pipe;
    std::optional<DescriptorWatch> watch;
    std::string text;

    void read();
  };

  os::Descriptor input_;
  Tail output_;
  Tail errors_;
  os::Descriptor process_;
  std::optional<DescriptorWatch> end_watch_;
};

}  // namespace ductile::launcher
