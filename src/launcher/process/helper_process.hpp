#pragma once

#include <optional>
#include <string>

#include "launcher/loop/event_loop.hpp"
#include "launcher/process/reaper.hpp"
#include "launcher/process/spawn.hpp"

namespace ductile::launcher {

/// What the launcher needs to start a child process and look after it.
struct SpawnContext {
  EventLoop& loop;
  const InheritedState& inherited_state;
  Reaper& reaper;
};

/// A program that works for the launcher, such as ssh. It gets SIGHUP if this object or the launcher ends
/// first.
class HelperProcess : Pinned {
 public:
  /// Fails if the program cannot be run. `changed` is called when the program has printed something or has
  /// ended.
  HelperProcess(const SpawnContext& spawn_context, const Words& command, const Environment& environment,
                Callback changed);
  ~HelperProcess();

  /// The pipe to its standard input.
  os::Descriptor& input() { return input_; }
  /// The last 64 KiB of its standard output.
  const std::string& output() const { return output_.text; }
  /// The last few lines of its standard error, joined into one.
  std::string last_errors() const;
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
