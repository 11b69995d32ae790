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

/// One capture, which a restored process finds where it was.
class Capture : Pinned {
 public:
  Capture(const CaptureOrder& order, Board& board);

  bool run(const CaptureReports& reports);

 private:
  void park();
  void write(ParkedThread* threads);

  /// The image's entry. It runs on the restorer's stack, with the first thread's thread pointer.
  [[noreturn]] static void come_back(const Handover* handover);
  void restore(const Handover& handover);

  CaptureOrder order_;
  Board& board_;
  Workshop workshop_;
  os::Descriptor file_;
  ProcessState process_;
  std::span<const OpenFile> descriptors_;
  ParkedThread* threads_ = nullptr;
  std::optional<Handover> handover_;
  bool is_watcher_suspended_ = false;
};

/// All that the image's entry has to go by.
struct {
  Streams streams;
  Capture* capture = nullptr;
} anchor;

Capture::Capture(const CaptureOrder& order, Board& board)
    : order_(order), board_(board), file_(create_image_file(order.path)) {
  order_.attached_descriptors.push_back(file_.get());
  order_.attached_mappings.push_back(board.address());
  order_.attached_mappings.push_back(workshop_.passing().address());
}

bool Capture::run(const CaptureReports& reports) {
  anchor.capture = this;
  bool is_well = workshop_.attempt([this] { park(); });
  if (is_well) {
    reports.parked();
  }
  if (is_well && board_.wait_beyond(Board::Stage::parking) == Board::Stage::writing) {
    park_self([&](ParkedThread* threads) { is_well = workshop_.attempt([&] { write(threads); }); });
    if (handover_) {
      ::munmap(reinterpret_cast<void*>(restorer_start), restorer_end - restorer_start);
      reports.restored(handover_->note.data());
    } else if (is_well) {
      reports.written();
      board_.wait_beyond(Board::Stage::writing);
    }
  }
  if (is_watcher_suspended_) {
    order_.watcher->resume();
  }
  release_threads();
  anchor.capture = nullptr;
  if (!is_well && workshop_.may_trouble_pass()) {
    throw PassingObstacle(ErrorClass::other, workshop_.trouble());
  }
  if (!is_well) {
    fail(ErrorClass::other, "{}", workshop_.trouble());
  }
  return handover_.has_value();
}

void Capture::park() {
  FileWatcher* watcher = order_.watcher;
  const ParkingRule anywhere = [](const ucontext_t& /*frame*/, int /*signal*/) { return true; };
  park_other_threads(workshop_, watcher != nullptr ? watcher->parking_rule() : anywhere);
  while (watcher != nullptr && watcher->suspend(workshop_)) {
    release_threads();
    ::usleep(1000);
    park_other_threads(workshop_, watcher->parking_rule());
  }
  is_watcher_suspended_ = watcher != nullptr;
}

void Capture::write(ParkedThread* threads) {
  Writer writer(workshop_, board_, file_.get(), order_.path);
  threads_ = threads;
  writer.header().entry = reinterpret_cast<std::uint64_t>(&come_back);
  for (const ParkedThread* thread = threads; thread != nullptr; thread = thread->next) {
    if (thread->is_leader) {
      writer.header().thread_pointer = reinterpret_cast<std::uint64_t>(thread->thread_pointer);
    }
  }
  process_.save(workshop_, writer, threads);
  descriptors_ = save_descriptors(
      workshop_, writer, anchor.streams, order_.attached_descriptors,
      [this](int file) { return order_.watcher != nullptr ? order_.watcher->count_kept_links(file) : 0; });
  for (const OpenFile& file : order_.watcher != nullptr ? descriptors_ : std::span<const OpenFile>()) {
    order_.watcher->note_descriptor(file.number);
  }
  process_.save_clocks();
  save_file_contents(workshop_, writer, descriptors_);
  save_memory(workshop_, writer, order_.attached_mappings);
  writer.finish();
}

void Capture::come_back(const Handover* handover) {
  Capture& capture = *anchor.capture;
  if (!capture.workshop_.attempt([&] { capture.restore(*handover); })) {
    std::array<char, page> line{};
    const auto end = fmt::format_to_n(line.data(), line.size(), "ductile: the restart has failed: {}\n",
                                      capture.workshop_.trouble());
    [[maybe_unused]] const auto written = ::write(STDERR_FILENO, line.data(), end.size);
    ::_exit(1);
  }
  revive_leader();
}

void Capture::restore(const Handover& handover) {
  handover_ = handover;
  os::set_clock_offset(handover.clock_offset);
  anchor.streams = identify_streams();
  if (order_.stale_value != nullptr) {
    *order_.stale_value = '\0';
  }
  if (order_.watcher != nullptr) {
    order_.watcher->restore(handover.note.data());
  }
  process_.restore(workshop_);
  forget_stale_ids();
  for (const ParkedThread* thread = threads_; thread != nullptr; thread = thread->next) {
    note_stale_id(thread->cached_id != nullptr ? *thread->cached_id : 0);
  }
  revive_other_threads(workshop_);
  restore_descriptors(workshop_, descriptors_, handover, threads_);
  if (order_.watcher != nullptr) {
    order_.watcher->finish_restoring();
  }
  process_.restore_timers_and_limits(workshop_, threads_);
}

}  // namespace

void prepare_process() {
  anchor.streams = identify_streams();
  note_inherited_files();
  // A sanitizer's runtime calls some of these functions at times when instrumented code cannot run.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  redirect_time_and_ids();
#endif
}

bool capture(const CaptureOrder& order, Board& board, const CaptureReports& reports) {
  return Capture(order, board).run(reports);
}

void save_memory_files(const std::string& path, std::span<const int> files, Board& board) {
  const os::Descriptor image = create_image_file(path);
  Workshop workshop;
  const bool is_well = workshop.attempt([&] {
    Writer writer(workshop, board, image.get(), path);
    for (const int file : files) {
      struct stat status {};
      workshop.check(::fstat(file, &status), "measure a memory file");
      const Object object{.device = status.st_dev,
                          .inode = status.st_ino,
                          .size = static_cast<std::uint64_t>(status.st_size),
                          .traits = Object::has_exact_size};
      writer.add_contents(writer.add_object(object, "ductile-store"), file);
    }
    writer.finish();
  });
  if (!is_well) {
    fail(ErrorClass::other, "{}", workshop.trouble());
  }
}

}  // namespace ductile::image
