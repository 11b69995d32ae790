#include "image/capture/capture.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "base/error.hpp"
#include "image/capture/descriptors.hpp"
#include "image/capture/inheritance.hpp"
#include "image/capture/memory.hpp"
#include "image/capture/open_files.hpp"
#include "image/capture/process_state.hpp"
#include "image/hooks/hooks.hpp"
#include "image/hooks/thread_ids.hpp"
#include "os/clock.hpp"
#include "os/system_error.hpp"

namespace ductile::image {
namespace {

os::Descriptor create_image_file(const std::string& path) {
  return os::Descriptor(os::check(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                                  fmt::format("create '{}'", path)));
}

/// The state of one capture. It is part of the saved memory, so a restored process goes on with the same
/// object.
class Capture : Pinned {
 public:
  Capture(const CaptureRequest& request, SharedCheckpointState& shared_state);

  bool run(const CaptureCallbacks& callbacks);

 private:
  void park();
  void write(ParkedThread* threads);

  /// The image's entry. It runs on the restorer's stack, with the first thread's thread pointer.
  [[noreturn]] static void enter_restored_process(const Handover* handover);
  void restore(const Handover& handover);

  CaptureRequest request_;
  SharedCheckpointState& shared_state_;
  CaptureContext context_;
  os::Descriptor file_;
  ProcessState process_;
  std::span<const OpenFile> descriptors_;
  ParkedThread* threads_ = nullptr;
  std::optional<Handover> handover_;
  bool is_watcher_suspended_ = false;
};

/// The image's entry point gets only a Handover, and finds the capture here.
struct {
  Streams streams;
  Capture* capture = nullptr;
} entry_state;

Capture::Capture(const CaptureRequest& request, SharedCheckpointState& shared_state)
    : request_(request), shared_state_(shared_state), file_(create_image_file(request.path)) {
  request_.attached_descriptors.push_back(file_.get());
  request_.attached_mappings.push_back(shared_state.address());
  request_.attached_mappings.push_back(context_.scratch_memory().address());
}

bool Capture::run(const CaptureCallbacks& callbacks) {
  entry_state.capture = this;
  bool succeeded = context_.try_run([this] { park(); });
  if (succeeded) {
    callbacks.parked();
  }
  if (succeeded && shared_state_.wait_beyond(SharedCheckpointState::Stage::parking) ==
                       SharedCheckpointState::Stage::writing) {
    park_self([&](ParkedThread* threads) { succeeded = context_.try_run([&] { write(threads); }); });
    if (handover_) {
      ::munmap(reinterpret_cast<void*>(restorer_start), restorer_end - restorer_start);
      callbacks.restored(handover_->note.data());
    } else if (succeeded) {
      callbacks.written();
      shared_state_.wait_beyond(SharedCheckpointState::Stage::writing);
    }
  }
  if (is_watcher_suspended_) {
    request_.watcher->resume();
  }
  release_threads();
  entry_state.capture = nullptr;
  if (!succeeded && context_.is_error_transient()) {
    throw TransientCaptureError(ErrorClass::other, context_.error());
  }
  if (!succeeded) {
    fail(ErrorClass::other, "{}", context_.error());
  }
  return handover_.has_value();
}

void Capture::park() {
  FileWatcher* watcher = request_.watcher;
  const ParkingRule anywhere = [](const ucontext_t& /*frame*/, int /*signal*/) { return true; };
  park_other_threads(context_, watcher != nullptr ? watcher->parking_rule() : anywhere);
  while (watcher != nullptr && watcher->suspend(context_)) {
    release_threads();
    ::usleep(1000);
    park_other_threads(context_, watcher->parking_rule());
  }
  is_watcher_suspended_ = watcher != nullptr;
}

void Capture::write(ParkedThread* threads) {
  ImageWriter writer(context_, shared_state_, file_.get(), request_.path);
  threads_ = threads;
  writer.header().entry = reinterpret_cast<std::uint64_t>(&enter_restored_process);
  writer.header().thread_pointer =
      reinterpret_cast<std::uint64_t>(find_parked(threads, ::getpid())->thread_pointer);
  process_.save(context_, writer, threads);
  descriptors_ = save_descriptors(
      context_, writer, entry_state.streams, request_.attached_descriptors, [this](int file) {
        return request_.watcher != nullptr ? request_.watcher->count_kept_links(file) : 0;
      });
  for (const OpenFile& file : request_.watcher != nullptr ? descriptors_ : std::span<const OpenFile>()) {
    request_.watcher->note_descriptor(file.number);
  }
  process_.save_clocks();
  save_file_contents(context_, writer, descriptors_);
  save_memory(context_, writer, request_.attached_mappings);
  writer.finish();
}

void Capture::enter_restored_process(const Handover* handover) {
  Capture& capture = *entry_state.capture;
  if (!capture.context_.try_run([&] { capture.restore(*handover); })) {
    std::array<char, page> line{};
    const auto end = fmt::format_to_n(line.data(), line.size(), "ductile: the restart has failed: {}\n",
                                      capture.context_.error());
    [[maybe_unused]] const auto written = ::write(STDERR_FILENO, line.data(), end.size);
    ::_exit(1);
  }
  restore_leader();
}

void Capture::restore(const Handover& handover) {
  handover_ = handover;
  os::set_clock_offset(handover.clock_offset);
  entry_state.streams = identify_streams();
  if (request_.stale_value != nullptr) {
    *request_.stale_value = '\0';
  }
  if (request_.watcher != nullptr) {
    request_.watcher->restore(handover.note.data());
  }
  process_.restore(context_);
  forget_stale_ids();
  for (const ParkedThread* thread = threads_; thread != nullptr; thread = thread->next) {
    note_stale_id(thread->words.cached_id != nullptr ? *thread->words.cached_id : 0);
  }
  restore_other_threads(context_);
  restore_descriptors(context_, descriptors_, handover, threads_);
  if (request_.watcher != nullptr) {
    request_.watcher->finish_restoring();
  }
  process_.restore_timers_and_limits(context_, threads_);
}

}  // namespace

void prepare_process() {
  entry_state.streams = identify_streams();
  note_inherited_files();
  // A sanitizer's runtime calls some of these functions at times when instrumented code cannot run.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  redirect_time_and_ids();
#endif
}

bool capture(const CaptureRequest& request, SharedCheckpointState& shared_state,
             const CaptureCallbacks& callbacks) {
  return Capture(request, shared_state).run(callbacks);
}

void save_memory_files(const std::string& path, std::span<const int> files,
                       SharedCheckpointState& shared_state) {
  const os::Descriptor image = create_image_file(path);
  CaptureContext context;
  const bool succeeded = context.try_run([&] {
    ImageWriter writer(context, shared_state, image.get(), path);
    for (const int file : files) {
      struct stat status {};
      context.check(::fstat(file, &status), "measure a memory file");
      const MemoryObject object{.device = status.st_dev,
                                .inode = status.st_ino,
                                .size = static_cast<std::uint64_t>(status.st_size),
                                .traits = MemoryObject::has_exact_size};
      writer.add_contents(writer.add_object(object, "ductile-store"), file);
    }
    writer.finish();
  });
  if (!succeeded) {
    fail(ErrorClass::other, "{}", context.error());
  }
}

}  // namespace ductile::image
