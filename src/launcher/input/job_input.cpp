#include "launcher/input/job_input.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error_of.hpp"
#include "image/checksum.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

using Then = InputBytes::Then;

/// The most bytes that may be on their way to the agent.
constexpr Bytes window = 256 * kibibyte;

// A checkpoint reads ahead until one of these limits is reached.
constexpr Bytes most_read_ahead = 256 * mebibyte;
constexpr os::Nanoseconds longest_read_ahead = os::second;
constexpr os::Nanoseconds idle_time = 100 * os::millisecond;

}  // namespace

JobInput::Kind JobInput::classify() {
  struct stat status {};
  struct stat null {};
  ::fstat(STDIN_FILENO, &status);
  ::stat("/dev/null", &null);
  return ::isatty(STDIN_FILENO) != 0                                 ? Kind::terminal
         : S_ISFIFO(status.st_mode)                                  ? Kind::pipe
         : S_ISSOCK(status.st_mode)                                  ? Kind::other
         : S_ISCHR(status.st_mode) && status.st_rdev == null.st_rdev ? Kind::none
                                                                     : Kind::file;
}

JobInput::~JobInput() {
  if (is_peeking_ && position_ > 0) {
    error_of([this] { skip_input(position_); });
  }
}

os::Descriptor JobInput::share() const {
  if (is_absent_) {
    return open_empty_input();
  }
  return is_streamed()
             ? os::Descriptor()
             : os::Descriptor(os::check(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "share standard input"));
}

void JobInput::hear(HostId host, const InputTaken& report) {
  const bool is_known = destination_ && destination_->host == host && destination_->pipe == report.pipe;
  if (!is_known && !report.is_first) {
    return;
  }
  if (!is_known) {
    destination_ = {host, report.pipe, position_, position_};
    is_wanted_ = true;
  }
  destination_->written = destination_->base + report.written;
  position_ = destination_->base + report.consumed;
  if (position_ > 0 && position_ == spool_.end()) {
    stop_peeking();
  }
  spool_.note_consumed(is_peeking_ ? 0 : position_);
  proceed();
}

void JobInput::stop_peeking() {
  if (is_peeking_ && reader_) {
    const bool was_frozen = std::exchange(is_frozen_, true);
    reader_->ask(InputReader::Mode::nothing);
    is_frozen_ = was_frozen;
  }
  if (std::exchange(is_peeking_, false) && spool_.end() > 0) {
    skip_input(spool_.end());
  }
}

void JobInput::arrive(std::string bytes) {
  const bool is_end = bytes.empty();
  if (replay_) {
    bytes = follow_replay(std::move(bytes));
  }
  if (replay_failure_) {
    if (!is_taking_over_) {
      handlers_.fail(*replay_failure_);
    }
    return;
  }
  then_ = is_end && then_ == Then::more ? Then::end : then_;
  received_.add(bytes);
  spool_.append(bytes);
  if (is_reading_ahead_) {
    idleness_.start(idle_time);
  }
  proceed();
}

void JobInput::proceed() {
  if (destination_) {
    send();
  }
  const Bytes limit = is_reading_ahead_ ? position_ + most_read_ahead
                      : destination_    ? destination_->sent + 1
                                        : 0;
  const bool has_room = is_peeking_ ? destination_ && spool_.end() == 0 : spool_.end() < limit;
  const bool reads = !is_frozen_ && (replay_ || (then_ == Then::more && has_room));
  if (reads && !reader_) {
    reader_.emplace(loop_, [this](std::string bytes) { arrive(std::move(bytes)); });
  }
  if (reader_) {
    using Mode = InputReader::Mode;
    reader_->ask(!reads ? Mode::nothing : is_peeking_ ? Mode::peek : Mode::read);
  }
}

void JobInput::send() {
  Destination& to = *destination_;
  const Then last = is_peeking_ && then_ == Then::more && spool_.end() > 0 ? Then::more_on_demand : then_;
  while (to.sent < spool_.end() ? to.sent - to.written < window : to.told != last) {
    InputBytes order{to.pipe, spool_.read(to.sent, window / 4)};
    to.sent += order.bytes.size();
    to.told = order.then = to.sent == spool_.end() ? last : Then::more;
    handlers_.send(to.host, order);
  }
}

void JobInput::keep_journal(const std::string& path) {
  journal_path_ = path;
  if (is_streamed() && !is_absent_) {
    spool_.keep_journal(path);
  }
}

void JobInput::read_ahead() {
  if (!is_wanted_) {
    return;
  }
  // A stream that has been silent since the start is not waited for.
  const bool is_silent = kind_ == Kind::terminal || received_.size == 0 || replay_;
  stop_peeking();
  is_reading_ahead_ = !is_silent;
  if (is_reading_ahead_) {
    idleness_.start(idle_time);
    read_ahead_limit_.start(longest_read_ahead);
  }
  proceed();
}

// The timer also runs out if it is the launcher that was held up, as by a slow disk.
bool JobInput::is_idle() const {
  return !idleness_.running() && !(reader_ && reader_->has_more());
}

bool JobInput::has_read_ahead() const {
  return !is_reading_ahead_ || then_ != Then::more || is_idle() || !read_ahead_limit_.running() ||
         spool_.end() >= position_ + most_read_ahead;
}

std::pair<std::optional<SavedInput>, std::string> JobInput::freeze() {
  using State = SavedInput::State;
  if (!is_wanted_) {
    return {};
  }
  const bool is_flowing =
      is_reading_ahead_ && then_ == Then::more && (!is_idle() || spool_.end() >= position_ + most_read_ahead);
  is_frozen_ = true;
  proceed();
  std::string unread;
  while (position_ + unread.size() < spool_.end()) {
    unread += spool_.read(position_ + unread.size(), most_read_ahead);
  }
  const State state = then_ == Then::end        ? State::ended
                      : kind_ == Kind::terminal ? State::typed
                      : is_flowing              ? State::flowing
                                                : State::idle;
  const bool is_original_stream = !replay_ && then_ == Then::more;
  return {SavedInput{received_, position_, image::checksum(std::as_bytes(std::span(unread))), state,
                     is_original_stream ? identify_pipe() : ""},
          std::move(unread)};
}

void JobInput::thaw() {
  is_frozen_ = is_reading_ahead_ = false;
  proceed();
}

void JobInput::check_rewind(const std::optional<SavedInput>& saved) const {
  if ((saved ? saved->position : 0) < spool_.start()) {
    fail(ErrorClass::other, "the standard input that the job has read since could not be kept in '{}'",
         journal_path_);
  }
}

void JobInput::rewind(const std::optional<SavedInput>& saved) {
  destination_.reset();
  position_ = saved ? saved->position : 0;
  if (!is_streamed() && !saved) {
    ::lseek(STDIN_FILENO, file_start_, SEEK_SET);
  }
  thaw();
}

}  // namespace ductile::launcher
