#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "launcher/loop/event_loop.hpp"
#include "launcher/options/options.hpp"
#include "os/descriptor.hpp"
#include "os/pipe.hpp"

namespace ductile::launcher {

/// Takes one output stream of one process. Destroying the feed ends the stream.
class Feed : Pinned {
 public:
  virtual ~Feed() = default;

  virtual void take(std::string_view text) = 0;
  /// Shows an unfinished line now.
  virtual void flush() = 0;
  /// Whether the reader of the output lags, so that the process should wait.
  virtual bool is_backed_up() const = 0;
};

/// Reads what the ranks of this host print. A pipe whose feed is backed up is left unread, which slows its
/// rank.
class RankPipes : Pinned {
 public:
  using Opener = std::function<std::unique_ptr<Feed>(ProcessId, Stream)>;

  RankPipes(EventLoop& loop, Opener open_feed) : loop_(loop), open_feed_(std::move(open_feed)) {}

  /// The write end of a new pipe for a rank's standard output or error.
  os::Descriptor open(ProcessId process, Stream stream) {
    std::unique_ptr<Feed> feed = open_feed_(process, stream);
    os::Pipe ends = os::open_pipe();
    const auto position = pipes_.emplace(std::piecewise_construct, std::tuple(process), std::tuple());
    Pipe& pipe = position->second;
    pipe.read_end = std::move(ends.read_end);
    pipe.feed = std::move(feed);
    pipe.watch.emplace(loop_, pipe.read_end.get(), [this, position] { on_readable(position); });
    return std::move(ends.write_end);
  }

  /// Takes in all that the process has printed so far, so that a report on it comes afterwards.
  void catch_up(ProcessId process) {
    const auto [first, last] = pipes_.equal_range(process);
    for (auto position = first; position != last; ++position) {
      position->second.drain();
      position->second.feed->flush();
    }
  }

  /// Like `catch_up`, but an unfinished line is not shown.
  void drain(ProcessId process) {
    const auto [first, last] = pipes_.equal_range(process);
    std::for_each(first, last, [](const auto& entry) { entry.second.drain(); });
  }

  /// Reads the paused pipes again, since a feed may no longer be backed up.
  void resume() {
    for (Pipe* pipe : std::exchange(paused_, {})) {
      pipe->watch->wait_for(true, false);
    }
  }

  bool are_any_open() const { return !pipes_.empty(); }

  /// Takes in what the pipes hold, and closes them.
  void close_all() {
    paused_.clear();
    while (!pipes_.empty()) {
      pipes_.begin()->second.drain();
      pipes_.erase(pipes_.begin());
    }
  }

 private:
  struct Pipe {
    os::Descriptor read_end;
    std::unique_ptr<Feed> feed;
    std::optional<DescriptorWatch> watch;

    /// Reads once. Returns how much came, which is 0 at the end and negative if the pipe is empty.
    ssize_t read() const {
      std::array<char, 64 * kibibyte> buffer;
      const ssize_t size = ::read(read_end.get(), buffer.data(), buffer.size());
      if (size > 0) {
        feed->take(std::string_view(buffer.data(), size));
      }
      return size;
    }

    void drain() const {
      // Only what is there now: a child of the rank may be writing without end.
      int left = 0;
      ::ioctl(read_end.get(), FIONREAD, &left);
      while (left > 0) {
        const ssize_t size = read();
        left = size > 0 ? left - static_cast<int>(size) : 0;
      }
    }
  };

  using Pipes = std::multimap<ProcessId, Pipe>;

  void on_readable(Pipes::iterator position) {
    Pipe& pipe = position->second;
    if (pipe.feed->is_backed_up()) {
      pipe.watch->wait_for(false, false);
      paused_.push_back(&pipe);
    } else if (pipe.read() == 0) {
      pipes_.erase(position);
    }
  }

  EventLoop& loop_;
  Opener open_feed_;
  Pipes pipes_;
  std::vector<Pipe*> paused_;
};

}  // namespace ductile::launcher
