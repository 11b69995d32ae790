#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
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
                Callback changed) {
    const char* path = std::getenv("PATH");
    const ProcessSpec spec{
        .executable = find_program(command.front(), {}, path != nullptr ? path : "/bin:/usr/bin"),
        .command = command,
        .death_signal = SIGHUP};
    os::Pipe input = os::open_pipe();
    os::Pipe output = os::open_pipe();
    os::Pipe errors = os::open_pipe();
    const pid_t pid =
        spawn(spec, environment, {input.read_end.get(), output.write_end.get(), errors.write_end.get()},
              spawn_context.inherited_state);
    spawn_context.reaper.exempt(pid);
    // The launcher collects all its children in one place, after which the pid may mean another process. A
    // pidfd stays valid.
    process_ =
        os::Descriptor(os::check(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)), "watch a process"));
    input_ = std::move(input.write_end);
    output_.pipe = std::move(output.read_end);
    errors_.pipe = std::move(errors.read_end);
    for (Tail* tail : {&output_, &errors_}) {
      tail->watch.emplace(spawn_context.loop, tail->pipe.get(), [tail, changed] {
        tail->read();
        changed();
      });
    }
    end_watch_.emplace(spawn_context.loop, process_.get(), [this, changed = std::move(changed)] {
      output_.read();
      errors_.read();
      end_watch_.reset();
      changed();
    });
  }

  ~HelperProcess() { ::syscall(SYS_pidfd_send_signal, process_.get(), SIGHUP, nullptr, 0); }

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

  bool has_ended() const { return !end_watch_; }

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
  os::Descriptor process_;
  std::optional<DescriptorWatch> end_watch_;
};

}  // namespace ductile::launcher
