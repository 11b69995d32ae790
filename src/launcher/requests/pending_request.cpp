#include "launcher/requests/pending_request.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error_of.hpp"
#include "base/wire.hpp"
#include "launcher/common/format.hpp"
#include "launcher/common/progress.hpp"
#include "launcher/requests/job_socket.hpp"
#include "launcher/requests/status_client.hpp"
#include "os/local_socket.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

bool wait_until_readable(const os::Descriptor& source, os::Nanoseconds time_limit,
                         const std::string& activity, FunctionRef<ProgressStage()> find_stage) {
  Progress progress(activity);
  const os::Nanoseconds start = os::now();
  pollfd readable{source.get(), POLLIN, 0};
  for (os::Nanoseconds waited = 0; readable.revents == 0 && waited < time_limit; waited = os::now() - start) {
    if (progress.is_due()) {
      progress.update(find_stage());
    }
    const auto step =
        static_cast<int>(std::min(time_limit - waited, Progress::interval) / os::millisecond) + 1;
    os::check(os::retry_interrupted([&] { return ::poll(&readable, 1, step); }), "wait for the job");
  }
  return readable.revents != 0;
}

ProgressStage no_stage() {
  return {};
}

/// The size of a checkpoint that is being written. Errors are ignored, since its commit may rename the folder
/// at any moment.
std::uint64_t count_written_bytes(const std::string& folder) {
  std::uint64_t bytes = 0;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(folder, gone); entry != end(entry); entry.increment(gone)) {
    struct stat file {};
    ::stat(entry->path().c_str(), &file);
    bytes += file.st_blocks * S_BLKSIZE;
  }
  return bytes;
}

ProgressStage find_checkpoint_stage(const std::string& job) {
  CheckpointReport report;
  // A launcher that is waiting for the disk may not answer in time, which is no error here.
  error_of([&] { report = ask_about_checkpoints(job); });
  return {report.phase, report.phase == "writing" ? as_size(count_written_bytes(report.folder)) : ""};
}

}  // namespace

PendingRequest::PendingRequest(std::string job, const ToJob& message)
    : job_(std::move(job)), socket_(connect_to_job(job_)) {
  if (!socket_) {
    fail_unknown_job(job_);
  }
  launcher_ = os::Descriptor(static_cast<int>(::syscall(SYS_pidfd_open, os::peer_pid(socket_), 0)));
  os::send_packet(socket_, wire::encode(message));
}

bool PendingRequest::wait(os::Nanoseconds time_limit, const std::string& activity) const {
  return wait_until_readable(socket_, time_limit, activity, &no_stage);
}

void PendingRequest::wait_through_checkpoint(const std::string& activity) const {
  wait_until_readable(socket_, os::never, activity, [this] { return find_checkpoint_stage(job_); });
}

void PendingRequest::wait_for_end_of_job(os::Nanoseconds time_limit) const {
  if (launcher_) {
    wait_until_readable(launcher_, time_limit, fmt::format("waiting for {} to end", job_), &no_stage);
  }
}

void PendingRequest::withdraw() const {
  os::send_packet(socket_, wire::encode(ToJob{WithdrawRequest{}}));
  if (!wait(launcher_answer_time, "withdrawing the request")) {
    fail_silent_job(job_, socket_);
  }
}

std::optional<FromJob> PendingRequest::take_answer() const {
  os::Packet packet;
  const bool has_come = os::receive_packet(socket_, packet) == os::IoStatus::done;
  return has_come ? std::optional(wire::decode<FromJob>(packet.bytes)) : std::nullopt;
}

}  // namespace ductile::launcher
