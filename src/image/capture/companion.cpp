#include "image/capture/companion.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.hpp"
#include "image/capture/mappings.hpp"
#include "os/shared_memory.hpp"

namespace ductile::image {
namespace {

using Phase = StagingHeader::Phase;

struct LibraryDescriptor {
  int number = -1;
  ino_t inode = 0;
};

constinit struct {
  FileWatcher* watcher = nullptr;
  char* agent_variable = nullptr;
  std::atomic_flag is_saving;
  /// In a process that was forked from a rank: the sockets and memory files of the rank's MPI. The process
  /// may have closed some, and have others of the same numbers.
  std::size_t library_descriptor_count = 0;
  std::array<LibraryDescriptor, 4096> library_descriptors;
  std::array<int, 4096> attached{};
} companion;

ino_t inode_of(int descriptor) {
  struct stat status {};
  ::fstat(descriptor, &status);
  return status.st_ino;
}

void note_library_descriptors() {
  companion.library_descriptor_count = 0;
  os::for_each_owned_descriptor([](int number) {
    if (companion.library_descriptor_count < companion.library_descriptors.size()) {
      companion.library_descriptors[companion.library_descriptor_count++] = {number, inode_of(number)};
    }
  });
}

std::span<LibraryDescriptor> library_descriptors() {
  return std::span(companion.library_descriptors).first(companion.library_descriptor_count);
}

/// Any process of the same user can send the signal, for reasons of its own.
bool is_staging_file(const char* path) {
  std::array<char, 64> name{};
  return ::readlink(path, name.data(), name.size() - 1) > 0 &&
         plain_name(name.data()) == StagingHeader::label;
}

void save_self(const char* path, StagingHeader& staging) {
  SharedCheckpointState shared_state(
      os::Descriptor(::open(path_in_agent(staging.agent, staging.shared_state), O_RDWR)), -1, staging.agent);
  std::size_t count = 0;
  for (LibraryDescriptor& descriptor : library_descriptors()) {
    descriptor.number = inode_of(descriptor.number) == descriptor.inode ? descriptor.number : -1;
    companion.attached[count++] = descriptor.number;
  }
  const CaptureRequest request{path, std::span(companion.attached).first(count), count > 0,
                               companion.agent_variable, companion.watcher};
  const CaptureOutcome outcome = capture(
      request, shared_state,
      {[&] { staging.phase = Phase::parked; }, [&] { staging.phase = Phase::captured; }, [](const char*) {}});
  if (outcome.kind == CaptureOutcome::Kind::restored) {
    // The library's descriptors have been restored as /dev/null, and need no more care.
    companion.library_descriptor_count = 0;
  } else if (shared_state.is_agent_gone()) {
    // No process outlives its job.
    signal_thread(own_thread_id(), SIGKILL);
  } else if (outcome.kind != CaptureOutcome::Kind::over && staging.phase < Phase::failed) {
    staging.failure = outcome.failure;
    staging.phase = Phase::failed;
  }
}

void answer(pid_t agent, int descriptor) {
  const ShortPath path = path_in_agent(agent, descriptor);
  const int file = is_staging_file(path) ? ::open(path, O_RDWR | O_CLOEXEC) : -1;
  void* header = ::mmap(nullptr, StagingHeader::size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ::close(file);
  if (header == MAP_FAILED) {
    return;
  }
  // The agent rings until the process answers, so a signal may come late.
  auto& staging = *static_cast<StagingHeader*>(header);
  if (Phase called = Phase::called; staging.phase.compare_exchange_strong(called, Phase::parking)) {
    try {
      save_self(path, staging);
    } catch (const Error& error) {
      std::string_view(error.what()).copy(staging.failure.data(), staging.failure.size() - 1);
      staging.phase = Phase::failed;
    }
  }
  ::munmap(header, StagingHeader::size);
}

void on_doorbell(int signal, siginfo_t* information, void* context) {
  const int earlier_error = errno;
  const unsigned restarts = restart_count();
  auto& frame = *static_cast<ucontext_t*>(context);
  if (information->si_code == SI_QUEUE && information->si_pid != 0 && is_safe_to_park(frame) &&
      companion.watcher->parking_rule()(frame, signal) && !companion.is_saving.test_and_set()) {
    int cancellation = 0;
    ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    answer(information->si_pid, information->si_int);
    ::pthread_setcancelstate(cancellation, nullptr);
    companion.is_saving.clear();
  }
  resume_interrupted_call(frame, signal, restarts);
  errno = earlier_error;
}

}  // namespace

void answer_doorbell(FileWatcher& watcher, char* agent_variable) {
  companion.watcher = &watcher;
  companion.agent_variable = agent_variable;
  ::pthread_atfork(nullptr, nullptr, note_library_descriptors);
  struct sigaction action {};
  ::sigaction(doorbell_signal, nullptr, &action);
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    action = {.sa_flags = SA_SIGINFO | SA_RESTART};
    action.sa_sigaction = on_doorbell;
    ::sigfillset(&action.sa_mask);
    ::sigaction(doorbell_signal, &action, nullptr);
  }
}

void stop_answering_doorbell() {
  if (struct sigaction action{};
      ::sigaction(doorbell_signal, nullptr, &action) == 0 && action.sa_sigaction == on_doorbell) {
    ::signal(doorbell_signal, SIG_DFL);
  }
}

}  // namespace ductile::image
