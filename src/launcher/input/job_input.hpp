#pragma once

#include <unistd.h>

#include <functional>
#include <optional>

#include "launcher/input/input_reader.hpp"
#include "launcher/input/input_spool.hpp"
#include "launcher/input/messages.hpp"
#include "launcher/input/saved_input.hpp"

namespace ductile::launcher {

/// mpiexec's standard input, on its way to the rank that reads it.
///
/// A file is handed over as it is. Anything else is a stream, which mpiexec passes on so that it can give
/// again what a return to a checkpoint takes back. Nothing is taken from a pipe until the rank has read the
/// first piece or the job is saved, so a job that ignores its input leaves it to the commands that follow.
class JobInput : Pinned {
 public:
  struct Handlers {
    std::function<void(HostId, const InputBytes&)> send;
    std::function<void(const std::string&)> tell_user;
    /// Called when the job cannot go on.
    std::function<void(const std::string&)> fail;
  };

  JobInput(EventLoop& loop, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)) {}
  ~JobInput();

  /// What the reader can be given directly, or nothing if it must get a stream.
  os::Descriptor share() const;
  bool is_streamed() const { return kind_ > Kind::file || is_wanted_; }
  /// Whether the reader gets nothing but the end.
  bool is_empty() const { return is_absent_ || (kind_ == Kind::none && !is_wanted_); }
  void hear(HostId host, const InputTaken& report);

  /// From now on, keeps what the reader has read in that file.
  void keep_journal(const std::string& path);
  void forget_before(Bytes position) { spool_.forget_before(position); }

  // For a checkpoint.
  /// Takes in what the stream has ready, within limits, so that a restart may not need it again.
  void read_ahead();
  bool has_read_ahead() const;
  /// Nothing more is taken from the stream until `thaw`. Returns the input's state and the unread bytes.
  std::pair<std::optional<SavedInput>, std::string> freeze();
  void thaw();

  // These two serve a return to a checkpoint within this launcher's life. Without a saved input the return is
  // to the job's start.
  void check_rewind(const std::optional<SavedInput>& saved) const;
  void rewind(const std::optional<SavedInput>& saved);

  /// How a launcher takes over from another, whose stream may be given again from its start, or go on.
  struct Takeover {
    std::optional<SavedInput> saved;
    std::string unread;
    /// How much the earlier launchers have taken from the stream in all.
    Bytes taken = 0;
    /// Whether the stream must be the same again, as for --resume.
    bool is_same_command = false;
  };
  /// May wait for the stream. Fails, with the cause, if the stream is not the job's.
  void take_over(Takeover takeover, const std::function<bool()>& is_interrupted);

 private:
  enum class Kind : std::uint8_t { none, file, pipe, terminal, other };

  /// A stream that is being compared with what an earlier launcher had received.
  struct Replay {
    StreamDigest seen;
    bool may_continue = false;
  };

  static Kind classify();
  void arrive(std::string bytes);
  /// Compares the bytes with the replayed stream, and returns what is left for the reader.
  std::string follow_replay(const std::string& bytes);
  void stop_peeking();
  void proceed();
  bool is_idle() const;
  void send();

  EventLoop& loop_;
  Handlers handlers_;
  Kind kind_ = classify();
  off_t file_start_ = ::lseek(STDIN_FILENO, 0, SEEK_CUR);
  std::optional<InputReader> reader_;
  InputSpool spool_;
  std::string journal_path_;
  StreamDigest received_;
  /// What follows the last byte of the spool.
  InputBytes::Then then_ = InputBytes::Then::more;
  bool is_wanted_ = false;
  bool is_absent_ = false;
  /// Whether the spool's bytes are still in the pipe.
  bool is_peeking_ = kind_ == Kind::pipe;
  bool is_frozen_ = false;
  std::optional<Replay> replay_;
  std::optional<std::string> replay_failure_;
  bool is_taking_over_ = false;

  /// The agent's pipe, and the offsets in the stream at which that began and up to which it has been fed.
  struct Destination {
    HostId host{};
    std::uint32_t pipe = 0;
    Bytes base = 0;
    Bytes sent = 0;
    Bytes written = 0;
    InputBytes::Then told{};
  };
  std::optional<Destination> destination_;
  Bytes position_ = 0;

  bool is_reading_ahead_ = false;
  Timer idleness_{loop_, [] {}};
  Timer read_ahead_limit_{loop_, [] {}};
};

}  // namespace ductile::launcher
