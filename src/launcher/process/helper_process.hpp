#pragma once

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <string>

#include "launcher/common/text.hpp"
#include "launcher/loop/event_loop.hpp"
#include "launcher/process/reaper.hpp"
#include "launcher/process/spawn.hpp"
#include "os/pipe.hpp"
#include "os/system_error.hpp"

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
                const Callback& changed, Processors processors = {})
      : reaper_(spawn_context.reaper), end_notice_(spawn_context.loop, [this, changed] {
          output_.read();
          errors_.read();
          has_ended_ = true;
          // Call a copy, since the callback may destroy this object.
          Callback{changed}();
        }) {
    const char* path = std::getenv("PATH");
    const ProcessSpec spec{
        .executable = find_program(command.front(), {}, path != nullptr ? path : "/bin:/usr/bin"),
        .command = command,
        .processors = std::move(processors),
        .death_signal = SIGHUP};
    os::Pipe input = os::open_pipe();
    os::Pipe output = os::open_pipe();
    os::Pipe errors = os::open_pipe();
    pid_ = spawn(spec, environment, {input.read_end.get(), output.write_end.get(), errors.write_end.get()},
                 spawn_context.inherited_state);
    reaper_.exempt(pid_, [this](int) {
      pid_ = 0;
      end_notice_.start(0);
    });
    input_ = std::move(input.write_end);
    output_.pipe = std::move(output.read_end);
    errors_.pipe = std::move(errors.read_end);
    for (Tail* tail : {&output_, &errors_}) {
      tail->watch.emplace(spawn_context.loop, tail->pipe.get(), [tail, changed] {
        tail->read();
        changed();
      });
    }
  }

  ~HelperProcess() {
    if (pid_ != 0) {
      reaper_.exempt(pid_);
      ::kill(pid_, SIGHUP);
    }
  }

  /// The pipe to its standard input.
  os::Descriptor& input() { return input_; }
  /// The last 64 KiB of its standard output and error.
  const std::string& output() const { return output_.text; }
  const std::string& errors() const { return errors_.text; }

  /// The last few lines of its standard error, joined into one.
  std::string last_errors() const {
    constexpr std::size_t most_lines = 3;
    const std::vector<std::string> lines = split(errors_.text, "\r\n");
    std::string text;
    for (std::size_t index = lines.size() - std::min(lines.size(), most_lines); index < lines.size();
         ++index) {
      text += (text.empty() ? "" : "; ") + lines[index];
    }
    return text;
  }

  bool has_ended() const { return has_ended_; }

 private:
  struct Tail {
    os::Descriptor pipe;
    std::optional<DescriptorWatch> watch;
    std::string text;

    void read() {
      constexpr Bytes kept = 64 * kibibyte;
      std::array<char, kept> buffer;
      const ssize_t size = watch ? ::read(pipe.get(), buffer.data(), buffer.size()) : 0;
      if (size == 0) {
        watch.reset();
      }
      text.append(buffer.data(), std::max<ssize_t>(size, 0));
      text.erase(0, text.size() - std::min(text.size(), kept));
    }
  };

  os::Descriptor input_;
  Tail output_;
  Tail errors_;
  Reaper& reaper_;
  /// 0 once the process has been collected.
  pid_t pid_ = 0;
  Timer end_notice_;
  bool has_ended_ = false;
};

}  // namespace ductile::launcher
