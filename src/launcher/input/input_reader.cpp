#include "launcher/input/input_reader.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <optional>
#include <utility>

#include "base/ids.hpp"
#include "os/background_thread.hpp"
#include "os/pipe.hpp"
#include "os/small_file.hpp"

namespace ductile::launcher {
namespace {

constexpr Bytes largest_read = 64 * kibibyte;
constexpr int background_pause_in_milliseconds = 100;

bool is_in_background() {
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

/// Returns nothing if the read has to be tried again.
std::optional<std::string> read_input(InputReader::Mode mode) {
  std::string bytes(largest_read, '\0');
  ssize_t size = 0;
  if (mode == InputReader::Mode::peek) {
    const os::Pipe copy = os::open_pipe();
    size = ::tee(STDIN_FILENO, copy.write_end.get(), bytes.size(), SPLICE_F_NONBLOCK);
    size = size > 0 ? ::read(copy.read_end.get(), bytes.data(), size) : size;
  } else {
    size = ::read(STDIN_FILENO, bytes.data(), bytes.size());
  }
  if (size < 0 && (errno == EAGAIN || errno == EINTR || is_in_background())) {
    ::poll(nullptr, 0, background_pause_in_milliseconds);
    return std::nullopt;
  }
  bytes.resize(std::max<ssize_t>(size, 0));
  return bytes;
}

}  // namespace

struct InputReader::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  Mode mode = Mode::nothing;
  bool is_reading = false;
  std::optional<std::string> result;
  /// Null once the InputReader has gone.
  LoopNotifier* notifier = nullptr;

  void run() {
    std::unique_lock lock(mutex);
    while (notifier != nullptr) {
      changed.wait(lock, [this] { return mode != Mode::nothing || notifier == nullptr; });
      lock.unlock();
      pollfd readable{STDIN_FILENO, POLLIN};
      ::poll(&readable, 1, -1);
      lock.lock();
      if (const Mode granted = mode; granted != Mode::nothing && notifier != nullptr) {
        is_reading = true;
        lock.unlock();
        std::optional<std::string> bytes = read_input(granted);
        lock.lock();
        hand_over(std::move(bytes));
      }
    }
  }

  void hand_over(std::optional<std::string> bytes) {
    is_reading = false;
    if (bytes && notifier != nullptr) {
      mode = Mode::nothing;
      result = std::move(bytes);
      notifier->notify();
    }
    changed.notify_all();
  }
};

InputReader::InputReader(EventLoop& loop, std::function<void(std::string)> arrived)
    : arrived_(std::move(arrived)),
      notifier_(loop, [this] { collect(); }),
      shared_(std::make_shared<Shared>()) {
  shared_->notifier = &notifier_;
  os::start_background_thread([shared = shared_] { shared->run(); });
}

InputReader::~InputReader() {
  const std::lock_guard lock(shared_->mutex);
  shared_->notifier = nullptr;
  shared_->changed.notify_all();
}

void InputReader::ask(Mode mode) {
  std::unique_lock lock(shared_->mutex);
  if (mode == shared_->mode) {
    return;
  }
  shared_->mode = Mode::nothing;
  // A read that follows a poll blocks only if another process has taken a terminal's line first.
  shared_->changed.wait_for(lock, std::chrono::milliseconds(200), [this] { return !shared_->is_reading; });
  if (shared_->result) {
    lock.unlock();
    // The `arrived` callback makes the next request.
    return collect();
  }
  shared_->mode = mode;
  shared_->changed.notify_all();
}

bool InputReader::has_more() const {
  const std::lock_guard lock(shared_->mutex);
  pollfd readable{STDIN_FILENO, POLLIN};
  return shared_->is_reading || shared_->result || ::poll(&readable, 1, 0) > 0;
}

void InputReader::collect() {
  std::unique_lock lock(shared_->mutex);
  if (std::optional<std::string> bytes = std::exchange(shared_->result, std::nullopt)) {
    lock.unlock();
    arrived_(std::move(*bytes));
  }
}

void skip_input(std::size_t size) {
  const os::Pipe sink = os::open_pipe();
  ::splice(STDIN_FILENO, nullptr, sink.write_end.get(), nullptr, size, SPLICE_F_NONBLOCK);
}

std::string identify_pipe() {
  std::error_code closed;
  const std::string name = std::filesystem::read_symlink("/proc/self/fd/0", closed);
  return name.starts_with("pipe:")
             ? name + os::read_small_file("/proc/sys/kernel/random/boot_id").value_or("")
             : "";
}

os::Descriptor open_empty_input() {
  return os::Descriptor(os::check(::open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
}

}  // namespace ductile::launcher
