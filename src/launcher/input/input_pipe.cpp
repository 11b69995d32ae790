#include "launcher/input/input_pipe.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "launcher/process/process_table.hpp"
#include "os/small_file.hpp"

namespace ductile::launcher {
namespace {

/// Whether a thread of the process, or of one of its descendants, is blocked in a read of the pipe.
bool is_reading(pid_t process, const os::Descriptor& pipe) {
  struct stat wanted {};
  ::fstat(pipe.get(), &wanted);
  std::error_code gone;
  for (std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", process), gone);
       task != end(task); task.increment(gone)) {
    long call = -1;
    unsigned descriptor = 0;
    struct stat found {};
    if (std::sscanf(os::read_small_file(task->path() / "syscall").value_or("").c_str(), "%ld %x", &call,
                    &descriptor) == 2 &&
        (call == SYS_read || call == SYS_readv) &&
        ::stat(fmt::format("/proc/{}/fd/{}", process, descriptor).c_str(), &found) == 0 &&
        found.st_ino == wanted.st_ino && found.st_dev == wanted.st_dev) {
      return true;
    }
  }
  return std::ranges::any_of(list_children_quickly(process),
                             [&](pid_t child) { return is_reading(child, pipe); });
}

}  // namespace

InputPipe::InputPipe(EventLoop& loop, std::uint32_t serial, Handlers handlers)
    : handlers_(std::move(handlers)), look_(loop, [this] { look_at_reader(); }), state_{serial} {
  room_.emplace(loop, ends_.write_end.get(), [this] { write_some(); });
  room_->wait_for(false, false);
}

Bytes InputPipe::count_unread() const {
  int size = 0;
  ::ioctl(ends_.read_end.get(), FIONREAD, &size);
  return size;
}

void InputPipe::report() {
  state_.consumed = state_.written - count_unread();
  handlers_.report(state_);
  state_.is_first = false;
}

void InputPipe::take(const InputBytes& order) {
  if (order.pipe == state_.pipe && room_) {
    backlog_ += order.bytes;
    then_ = order.then;
    room_->wait_for(false, true);
  }
}

void InputPipe::write_some() {
  const ssize_t size = std::max<ssize_t>(::write(ends_.write_end.get(), backlog_.data(), backlog_.size()), 0);
  backlog_.erase(0, size);
  state_.written += size;
  room_->wait_for(false, !backlog_.empty());
  if (backlog_.empty() && then_ == InputBytes::Then::end) {
    room_.reset();
    ends_.write_end = {};
  } else if (backlog_.empty() && then_ != InputBytes::Then::more) {
    look_.start(look_interval_ = os::millisecond);
  }
  if (size > 0) {
    report();
  }
}

/// The pipe is polled, since Linux does not tell when it has become empty, or is being waited on.
void InputPipe::look_at_reader() {
  const bool is_empty = count_unread() == 0;
  if (is_empty && then_ == InputBytes::Then::nothing && is_reading(handlers_.find_reader(), ends_.read_end)) {
    handlers_.starved();
  } else if (is_empty && then_ == InputBytes::Then::more_on_demand) {
    report();
  } else if (then_ != InputBytes::Then::more) {
    look_.start(look_interval_ = std::min(2 * look_interval_, 100 * os::millisecond));
  }
}

}  // namespace ductile::launcher
