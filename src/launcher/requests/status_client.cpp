#include "launcher/requests/status_client.hpp"

#include <poll.h>

#include <cstdio>

#include "base/wire.hpp"
#include "launcher/requests/job_socket.hpp"
#include "os/local_socket.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

constexpr int answer_time_in_milliseconds = launcher_answer_time / os::millisecond;

template <class Answer>
std::optional<Answer> receive(const os::Descriptor& socket, const std::string& name) {
  pollfd readable{socket.get(), POLLIN, 0};
  if (os::retry_interrupted([&] { return ::poll(&readable, 1, answer_time_in_milliseconds); }) == 0) {
    fail_silent_job(name, socket);
  }
  os::Packet packet;
  if (os::receive_packet(socket, packet) != os::IoStatus::done) {
    return std::nullopt;
  }
  return std::get<Answer>(wire::decode<FromJob>(packet.bytes));
}

/// The report is empty if no such job runs, or if its release does not know the question.
template <class Report>
Report ask_for(const std::string& name, const ToJob& question) {
  const os::Descriptor socket = connect_to_job(name);
  if (!socket || os::send_packet(socket, wire::encode(question)) != os::IoStatus::done) {
    return {};
  }
  return receive<Report>(socket, name).value_or(Report{});
}

}  // namespace

std::optional<JobStatus> ask_job(const std::string& name, const ToJob& question) {
  const os::Descriptor socket = connect_to_job(name);
  if (!socket || os::send_packet(socket, wire::encode(question)) != os::IoStatus::done) {
    return std::nullopt;
  }
  const auto summary = receive<JobSummary>(socket, name);
  if (!summary) {
    return std::nullopt;
  }
  JobStatus status{*summary};
  while (std::holds_alternative<AskRanks>(question) && status.ranks.size() < summary->size) {
    const auto report = receive<RankReport>(socket, name);
    if (!report) {
      return std::nullopt;
    }
    status.ranks.push_back(*report);
  }
  if (std::holds_alternative<AskRanks>(question)) {
    status.checkpoints = ask_about_checkpoints(name);
    status.network = ask_for<NetworkReport>(name, AskNetwork{});
    status.shares = ask_for<ShareReport>(name, AskShares{});
    if (status.shares.percents.size() != status.ranks.size()) {
      status.shares.percents.clear();
    }
  }
  return status;
}

std::vector<StackReport> ask_for_stacks(const std::string& name) {
  const os::Descriptor socket = connect_to_job(name);
  if (!socket || os::send_packet(socket, wire::encode(ToJob(AskStacks{}))) != os::IoStatus::done) {
    fail_unknown_job(name);
  }
  std::vector<StackReport> stacks;
  for (auto report = receive<StackReport>(socket, name); report && report->threads > 0;
       report = receive<StackReport>(socket, name)) {
    stacks.push_back(*report);
  }
  if (stacks.empty()) {
    fail(ErrorClass::other,
         "no rank of '{}' has told its stack: they have not started MPI, are stopped or being "
         "saved, or run the first release",
         name);
  }
  return stacks;
}

std::vector<JobSummary> ask_all_jobs() {
  std::vector<JobSummary> jobs;
  for (const std::string& name : list_job_names()) {
    try {
      if (const auto status = ask_job(name, AskSummary{})) {
        jobs.push_back(status->summary);
      }
    } catch (const Error& error) {
      fmt::print(stderr, "ductile: {}\n", error.what());
    }
  }
  return jobs;
}

CheckpointReport ask_about_checkpoints(const std::string& name) {
  return ask_for<CheckpointReport>(name, AskCheckpoints{});
}

void fail_unknown_job(const std::string& name) {
  fail(ErrorClass::other, "no job named '{}' runs on this host; `ductile jobs` lists those that do", name);
}

void fail_silent_job(const std::string& name, const os::Descriptor& socket) {
  fail(ErrorClass::other, "the job '{}' does not answer; its mpiexec (pid {}) may be stopped", name,
       os::peer_pid(socket));
}

}  // namespace ductile::launcher
