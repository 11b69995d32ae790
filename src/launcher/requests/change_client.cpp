#include "launcher/requests/change_client.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/error_of.hpp"
#include "base/wire.hpp"
#include "launcher/common/format.hpp"
#include "launcher/common/progress.hpp"
#include "launcher/process/process_table.hpp"
#include "launcher/requests/job_socket.hpp"
#include "launcher/requests/status_client.hpp"
#include "os/local_socket.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

/// Shows its progress under an `activity` such as "saving melt". Returns false if the time has run out.
bool wait_until_readable(
    const os::Descriptor& source, os::Nanoseconds time_limit, const std::string& activity,
    FunctionRef<ProgressStage()> find_stage = [] { return ProgressStage(); }) {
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

/// The size of a checkpoint that is being written. Errors are ignored, since its commit may rename the folder
/// at any moment.
std::uint64_t count_written_bytes(const std::string& folder) {
  std::uint64_t bytes = 0;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(folder, gone); entry != end(entry); entry.increment(gone)) {
    struct stat file {};
    ::stat(entry->path().c_str(), &file);
    bytes += file.st_nlink == 1 ? file.st_blocks * S_BLKSIZE : 0;
  }
  return bytes;
}

ProgressStage find_checkpoint_stage(const std::string& job) {
  CheckpointReport report;
  // A launcher that is waiting for the disk may not answer in time, which is no error here.
  error_of([&] { report = ask_about_checkpoints(job); });
  return {report.phase, report.phase == "writing" ? as_size(count_written_bytes(report.folder)) : ""};
}

/// Fails if there is no such job.
os::Descriptor send_request(const std::string& name, const ToJob& request) {
  os::Descriptor socket = connect_to_job(name);
  if (!socket) {
    fail_unknown_job(name);
  }
  os::send_packet(socket, wire::encode(request));
  return socket;
}

/// For a request that takes a checkpoint, whose phases it shows.
void wait_through_checkpoint(const os::Descriptor& socket, const std::string& name,
                             const std::string& activity) {
  wait_until_readable(socket, os::never, activity, [&] { return find_checkpoint_stage(name); });
}

/// `wanted` says in the error message what the job has ended without.
template <class Answer>
Answer take_answer(const os::Descriptor& socket, const std::string& name, std::string_view wanted) {
  os::Packet packet;
  if (os::receive_packet(socket, packet) != os::IoStatus::done) {
    fail(ErrorClass::other, "the job '{}' has ended without {}", name, wanted);
  }
  return std::get<Answer>(wire::decode<FromJob>(packet.bytes));
}

}  // namespace

void evacuate_job(const std::string& name, const AskWithHosts& change) {
  const auto& host = std::get<std::string>(change.request);
  const os::Descriptor socket = send_request(name, change);
  wait_through_checkpoint(socket, name, fmt::format("evacuating {}", host));
  if (const std::string obstacle = take_answer<ResizeResult>(socket, name, "taking the change").obstacle;
      !obstacle.empty()) {
    fail(ErrorClass::other, "the job '{}' cannot be moved off {}: {}", name, host, obstacle);
  }
}

void resize_job(const std::string& name, const AskWithHosts& change, os::Nanoseconds time_limit) {
  const os::Descriptor socket = send_request(name, change);
  const bool is_late =
      !wait_until_readable(socket, time_limit, fmt::format("waiting for {} to take the change", name));
  if (is_late) {
    // A withdrawn request still gets its answer.
    os::send_packet(socket, wire::encode(ToJob{WithdrawRequest{}}));
    if (!wait_until_readable(socket, launcher_answer_time, "withdrawing the request")) {
      fail_silent_job(name, socket);
    }
  }
  const std::string obstacle = take_answer<ResizeResult>(socket, name, "taking the change").obstacle;
  if (!obstacle.empty() && is_late) {
    fail(ErrorClass::other, "the job '{}' has not taken the change in {:g} s (--timeout): {}", name,
         in_seconds(time_limit), obstacle);
  }
  if (!obstacle.empty()) {
    fail(ErrorClass::other, "the job '{}' cannot be resized to {}: {}", name,
         std::get<AskResize>(change.request).size, obstacle);
  }
}

std::string checkpoint_job(const std::string& name, bool stops) {
  // A stuck reader of its output can keep a stopped job from ending.
  constexpr os::Nanoseconds time_to_end = 10 * os::second;
  const os::Descriptor socket = send_request(name, AskCheckpoint{stops});
  const pid_t launcher = os::peer_pid(socket);
  wait_through_checkpoint(socket, name, fmt::format("saving {}", name));
  const auto [failure, saved] = take_answer<CheckpointResult>(socket, name, "a checkpoint");
  if (failure) {
    fail(ErrorClass::other, "the checkpoint of '{}' has failed, and the job goes on: {}", name, *failure);
  }
  // Wait for the end, so that a restart finds the job's name and directory free.
  for (const os::Nanoseconds deadline = os::now() + time_to_end;
       stops && is_running(launcher) && os::now() < deadline;) {
    ::poll(nullptr, 0, 2);
  }
  return fmt::format("checkpoint {} is in {} ({} ranks, {})\n", saved->number, saved->path, saved->ranks,
                     as_size(saved->bytes));
}

}  // namespace ductile::launcher
