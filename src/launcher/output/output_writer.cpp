#include "launcher/output/output_writer.hpp"
#include "launcher/common/files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace ductile::launcher {
namespace {

bool is_regular_file(const os::Descriptor& file) {
  struct stat status {};
  return ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace

struct OutputWriter::Shared {
  os::Descriptor file;
  std::mutex mutex;
  std::condition_variable changed;
  std::string queued;
  /// The bytes that are queued, and those that the thread is writing.
  Bytes backlog = 0;
  int error = 0;
  /// Null once the writer is gone.
  LoopNotifier* progressed = nullptr;
};

OutputWriter::OutputWriter(EventLoop& loop, os::Descriptor file, Callback progressed)
    : progressed_(loop, std::move(progressed)),
      shared_(std::make_shared<Shared>()),
      is_regular_file_(is_regular_file(file)) {
  shared_->file = std::move(file);
  shared_->progressed = &progressed_;
}

OutputWriter::~OutputWriter() {
  const std::lock_guard lock(shared_->mutex);
  shared_->progressed = nullptr;
  shared_->changed.notify_one();
}

void OutputWriter::write(std::string_view text) {
  const std::lock_guard lock(shared_->mutex);
  if (text.empty() || shared_->error != 0) {
    return;
  }
  if (is_regular_file_) {
    shared_->error = write_fully(shared_->file.get(), text);
    if (shared_->error != 0) {
      progressed_.notify();
    }
    return;
  }
  if (!thread_started_) {
    std::thread(write_in_background, shared_).detach();
    thread_started_ = true;
  }
  shared_->queued += text;
  shared_->backlog += text.size();
  shared_->changed.notify_one();
}

Bytes OutputWriter::backlog() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->backlog;
}

int OutputWriter::error() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->error;
}

void OutputWriter::write_in_background(const std::shared_ptr<Shared>& shared) {
  std::unique_lock lock(shared->mutex);
  while (shared->progressed != nullptr && shared->error == 0) {
    if (shared->queued.empty()) {
      shared->changed.wait(lock);
      continue;
    }
    const std::string text = std::exchange(shared->queued, {});
    lock.unlock();
    const int error = write_fully(shared->file.get(), text);
    lock.lock();
    shared->error = error;
    shared->backlog = error == 0 ? shared->queued.size() : 0;
    if (shared->progressed != nullptr) {
      shared->progressed->notify();
    }
  }
}

}  // namespace ductile::launcher
