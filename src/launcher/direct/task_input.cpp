#include "launcher/direct/task_input.hpp"

#include <sys/ioctl.h>

#include "base/error.hpp"

namespace ductile::launcher {
namespace {

/// Each task of a host holds this much at most.
constexpr Bytes most_kept_input = 16 * mebibyte;

}  // namespace

TaskInput::TaskInput(EventLoop& loop, Callback is_short)
    : loop_(loop),
      is_short_(std::move(is_short)),
      reader_(loop, [this](const std::string& bytes) { take(bytes); }) {}

os::Descriptor TaskInput::open_at(InputPosition position) {
  if (position < first_kept_) {
    fail(ErrorClass::other,
         "it has read more than {} MiB of standard input since, which only rank 0 can be given again",
         most_kept_input / mebibyte / 2);
  }
  room_.reset();
  pipe_ = os::open_pipe();
  passed_ = position;
  if (position == end_of_input) {
    pipe_.write_end = {};
  } else {
    room_.emplace(loop_, pipe_.write_end.get(), [this] { fill_pipe(); });
    fill_pipe();
  }
  return pipe_.read_end.duplicate();
}

InputPosition TaskInput::position() const {
  int unread = 0;
  ::ioctl(pipe_.read_end.get(), FIONREAD, &unread);
  return !pipe_.write_end && unread == 0 ? end_of_input : passed_ - unread;
}

void TaskInput::take(const std::string& bytes) {
  has_ended_ = bytes.empty();
  if (kept_.size() + bytes.size() > most_kept_input && passed_ >= first_kept_ + most_kept_input / 2) {
    kept_.erase(0, most_kept_input / 2);
    first_kept_ += most_kept_input / 2;
  }
  kept_ += bytes;
  if (room_) {
    fill_pipe();
  }
}

void TaskInput::fill_pipe() {
  if (passed_ < end_of_read()) {
    passed_ += std::max<ssize_t>(
        ::write(pipe_.write_end.get(), &kept_[passed_ - first_kept_], end_of_read() - passed_), 0);
  }
  room_->wait_for(false, passed_ < end_of_read());
  if (passed_ >= end_of_read() && !has_ended_) {
    reader_.ask(InputReader::Mode::read);
  } else if (passed_ == end_of_read()) {
    room_.reset();
    pipe_.write_end = {};
  } else if (passed_ > end_of_read()) {
    is_short_();
  }
}

}  // namespace ductile::launcher
