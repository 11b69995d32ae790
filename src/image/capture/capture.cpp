#include "image/capture/capture.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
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
#include "image/text_scanner.hpp"
#include "os/clock.hpp"
#include "os/system_error.hpp"

namespace ductile::image {
namespace {

/// The state of one capture. It is part of the saved memory, so a restored process goes on with the same
/// object.
class Capture : Pinned {
 public:
  Capture(const CaptureRequest& request, SharedCheckpointState& shared_state)
      : request_(request), shared_state_(shared_state) {}

  CaptureOutcome run(const CaptureCallbacks& callbacks);

 private:
  StagingHeader& staging() const { return *static_cast<StagingHeader*>(staging_header_); }
  void open_staging();
  void close_staging();
  void park();
  void write(ParkedThread* threads);
  bool is_attached(const ProcessMapping& mapping);

  /// The image's entry. It runs on the restorer's stack, with the first thread's thread pointer.
  [[noreturn]] static void enter_restored_process(const Handover* handover);
  void restore(const Handover& handover);
  void wait_for_relatives();

  CaptureRequest request_;
  SharedCheckpointState& shared_state_;
  CaptureContext context_;
  int staging_file_ = -1;
  void* staging_header_ = MAP_FAILED;
  ProcessState process_;
  std::span<const OpenFile> descriptors_;
  ParkedThread* threads_ = nullptr;
  std::optional<Handover> handover_;
  bool is_watcher_suspended_ = false;
};

/// The image's entry point gets only a Handover, and finds the capture here.
constinit struct {
  Streams streams;
  Capture* capture = nullptr;
  const Redirections* redirections = nullptr;
} entry_state;

CaptureOutcome Capture::run(const CaptureCallbacks& callbacks) {
  entry_state.capture = this;
  bool succeeded = context_.try_run([this] {
    open_staging();
    park();
  });
  if (succeeded) {
    callbacks.parked();
  }
  const auto flip_if_asked = [this] {
    if (const int descriptor = static_cast<int>(staging().descriptor_to_flip) - 1; descriptor >= 0) {
      ::fcntl(descriptor, F_SETFL, ::fcntl(descriptor, F_GETFL) ^ O_NONBLOCK);
      staging().descriptor_to_flip = 0;
    }
  };
  if (succeeded && shared_state_.wait_beyond(SharedCheckpointState::Stage::parking, flip_if_asked) ==
                       SharedCheckpointState::Stage::writing) {
    park_self([&](ParkedThread* threads) { succeeded = context_.try_run([&] { write(threads); }); });
    if (handover_) {
      wait_for_relatives();
      ::munmap(reinterpret_cast<void*>(restorer_start), restorer_end - restorer_start);
      callbacks.restored(handover_->note.data());
    } else if (succeeded) {
      callbacks.written();
      shared_state_.wait_beyond(SharedCheckpointState::Stage::writing);
    }
  }
  if (!succeeded && !handover_ && staging_header_ != MAP_FAILED &&
      staging().phase < StagingHeader::Phase::failed) {
    std::string_view(context_.error()).copy(staging().failure.data(), staging().failure.size() - 1);
    staging().phase =
        context_.is_error_transient() ? StagingHeader::Phase::obstructed : StagingHeader::Phase::failed;
  }
  close_staging();
  if (is_watcher_suspended_) {
    request_.watcher->resume();
  }
  release_threads();
  entry_state.capture = nullptr;
  using Kind = CaptureOutcome::Kind;
  CaptureOutcome outcome{handover_                       ? Kind::restored
                         : succeeded                     ? Kind::over
                         : context_.is_error_transient() ? Kind::obstructed
                                                         : Kind::failed};
  std::string_view(context_.error()).copy(outcome.failure.data(), outcome.failure.size() - 1);
  return outcome;
}

void Capture::open_staging() {
  staging_file_ = static_cast<int>(
      context_.check(::open(request_.staging, O_RDWR | O_CLOEXEC), "open", request_.staging));
  staging_header_ =
      ::mmap(nullptr, StagingHeader::size, PROT_READ | PROT_WRITE, MAP_SHARED, staging_file_, 0);
  context_.check(staging_header_ != MAP_FAILED ? 0 : -1, "map", request_.staging);
}

void Capture::close_staging() {
  if (staging_header_ != MAP_FAILED) {
    ::munmap(staging_header_, StagingHeader::size);
  }
  ::close(staging_file_);
}

void Capture::park() {
  FileWatcher* watcher = request_.watcher;
  const ParkingRule anywhere = [](const ucontext_t& /*frame*/, int /*signal*/) { return true; };
  park_other_threads(context_, watcher != nullptr ? watcher->parking_rule() : anywhere);
  while (watcher != nullptr && watcher->suspend(context_, staging().agent_name.data())) {
    release_threads();
    ::usleep(1000);
    park_other_threads(context_, watcher->parking_rule());
  }
  is_watcher_suspended_ = watcher != nullptr;
}

void Capture::write(ParkedThread* threads) {
  Lineage lineage;
  CaptureVector<int> attached({staging_file_, begin_tracked_capture(lineage)}, &context_.scratch_memory());
  attached.insert(attached.end(), request_.attached_descriptors.begin(), request_.attached_descriptors.end());
  ImageWriter writer(context_, shared_state_, {staging_file_, staging()}, lineage);
  threads_ = threads;
  writer.header().entry = reinterpret_cast<std::uint64_t>(&enter_restored_process);
  writer.header().thread_pointer =
      reinterpret_cast<std::uint64_t>(find_parked(threads, os::real_pid())->thread_pointer);
  process_.save(context_, writer, threads);
  const Streams& streams = staging().streams != Streams() ? staging().streams : entry_state.streams;
  descriptors_ = save_descriptors(context_, writer, streams, attached, [this](int file) {
    return request_.watcher != nullptr ? request_.watcher->count_kept_links(file) : 0;
  });
  for (const OpenFile& file : request_.watcher != nullptr ? descriptors_ : std::span<const OpenFile>()) {
    request_.watcher->note_descriptor(file.number);
  }
  process_.save_clocks();
  CaptureVector<ProcessMapping> mappings = list_mappings(context_);
  writer.compare_with_previous();
  save_file_contents(context_, writer, descriptors_);
  save_memory(context_, writer, std::move(mappings),
              [this](const ProcessMapping& one) { return is_attached(one); });
  writer.finish();
}

bool Capture::is_attached(const ProcessMapping& mapping) {
  const std::string_view name = plain_name(mapping.name);
  if (mapping.name.starts_with("/memfd:") && name.starts_with("ductile") &&
      (name == StagingHeader::label ||
       (request_.is_forked_from_rank && !name.starts_with("ductile-window")))) {
    return true;
  }
  return mapping.region.start == shared_state_.address() ||
         mapping.region.start == context_.scratch_memory().address();
}

[[noreturn]] void give_up_restoring(std::string_view cause) {
  std::array<char, page> line{};
  const auto end = fmt::format_to_n(line.data(), line.size(), "ductile: the restart has failed: {}\n", cause);
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, line.data(), end.size);
  ::_exit(1);
}

void Capture::enter_restored_process(const Handover* handover) {
  Capture& capture = *entry_state.capture;
  if (!capture.context_.try_run([&] { capture.restore(*handover); })) {
    give_up_restoring(capture.context_.error());
  }
  restore_leader();
}

void Capture::restore(const Handover& handover) {
  handover_ = handover;
  os::set_clock_offset(handover.clock_offset);
  note_vdso(handover.vdso);
  entry_state.streams = identify_streams();
  if (char* variable = request_.agent_variable) {
    const bool fits = std::strlen(handover.note.data()) == std::strlen(variable);
    std::memcpy(variable, fits ? handover.note.data() : "", fits ? std::strlen(variable) : 1);
  }
  process_.restore(context_, *reinterpret_cast<const TreeState*>(handover.tree));
  if (request_.watcher != nullptr) {
    request_.watcher->restore(handover.note.data());
  }
  process_.enter_directory(context_);
  forget_stale_ids();
  for (const ParkedThread* thread = threads_; thread != nullptr; thread = thread->next) {
    note_stale_id(thread->id_in_libc);
  }
  restore_other_threads(context_);
  restore_descriptors(context_, descriptors_, handover, threads_);
  forget_write_tracking();
  if (request_.watcher != nullptr) {
    request_.watcher->finish_restoring();
  }
  process_.restore_timers_and_limits(context_, threads_);
}

/// A process that ran early could take a lock that a relative has yet to take back.
void Capture::wait_for_relatives() {
  auto& tree = *reinterpret_cast<TreeState*>(handover_->tree);
  ++tree.restored;
  os::futex_wake(tree.restored, ~0U);
  for (std::uint32_t seen = 0; (seen = tree.restored) < tree.count;) {
    os::futex_wait(tree.restored, seen, ~0U, os::now() + 100 * os::millisecond);
    for (const TreeState::Process& relative : std::span(tree.processes).first(tree.count)) {
      std::array<char, 128> line{};
      const int file = ::open(ShortPath("/proc/./{}/stat", relative.pid.load()), O_RDONLY | O_CLOEXEC);
      const bool has_ended =
          ::read(file, line.data(), line.size() - 1) <= 0 || fields_of_stat(line.data()).word() == "Z";
      ::close(file);
      if (has_ended && tree.restored < tree.count) {
        give_up_restoring("another process of the rank has ended");
      }
    }
  }
}

}  // namespace

void prepare_process() {
  entry_state.streams = identify_streams();
  note_inherited_files();
  note_vdso(::getauxval(AT_SYSINFO_EHDR));
  cpu::prepare_for_more_registers();
  // A sanitizer's runtime calls some of these functions at times when instrumented code cannot run.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  // The list is never freed, since the exit handlers may load MPI.
  entry_state.redirections = new Redirections(prepare_redirections());
  redirect(*entry_state.redirections);
#endif
}

bool try_to_withdraw_from_process() {
  if (restart_count() == 0) {
    end_write_tracking();
    if (entry_state.redirections != nullptr) {
      withdraw(*entry_state.redirections);
    }
  }
  return restart_count() == 0;
}

CaptureOutcome capture(const CaptureRequest& request, SharedCheckpointState& shared_state,
                       const CaptureCallbacks& callbacks) {
  return Capture(request, shared_state).run(callbacks);
}

void save_memory_files(Staging staging, std::span<const int> files, SharedCheckpointState& shared_state) {
  CaptureContext context;
  const bool succeeded = context.try_run([&] {
    ImageWriter writer(context, shared_state, staging);
    writer.compare_with_previous();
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
