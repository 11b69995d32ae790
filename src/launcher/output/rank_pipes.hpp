#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "launcher/loop/event_loop.hpp"
#include "launcher/options/options.hpp"
#include "os/descriptor.hpp"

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
  os::Descriptor open(ProcessId process, Stream stream);
  /// Takes in all that the process has printed so far, so that a report on it comes afterwards.
  void catch_up(ProcessId process);
  /// Like `catch_up`, but an unfinished line is not shown.
  void drain(ProcessId process);
  /// Reads the paused pipes again, since a feed may no longer be backed up.
  void resume();

  bool are_any_open() const { return !pipes_.empty(); }
  /// Takes in what the pipes hold, and closes them.
  void close_all();

 private:
  struct Pipe {
    os::Descriptor read_end;
    std::unique_ptr<Feed> feed;
    std::optional<DescriptorWatch> watch;

    /// Reads once. Returns how much came, which is 0 at the end and negative if the pipe is empty.
    ssize_t read() const;
    void drain() const;
  };

  using Pipes = std::multimap<ProcessId, Pipe>;

  void on_readable(Pipes::iterator position);

  EventLoop& loop_;
  Opener open_feed_;
  Pipes pipes_;
  std::vector<Pipe*> paused_;
};

}  // namespace ductile::launcher
