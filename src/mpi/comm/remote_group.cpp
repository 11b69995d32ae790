#include "mpi/comm/remote_group.hpp"

#include "base/error_of.hpp"
#include "mpi/comm/gathered_values.hpp"
#include "mpi/job/process.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

std::atomic<bool> has_outside_peers{false};

/// What a leader tells its side, before the addresses or the error's text.
struct LeaderReport {
  ContextId context{};
  std::uint32_t size = 0;
  ErrorClass error = ErrorClass::success;
};

}  // namespace

std::pair<ContextId, Members> learn_remote_group(const collective::Blocking& side,
                                                 const messaging::Roster& local, Rank rank, Rank leader,
                                                 FunctionRef<RemoteGroup()> meet) {
  RemoteGroup other;
  const auto error = rank == leader ? error_of([&] { other = meet(); }) : std::nullopt;
  std::string reason = error ? error->what() : "";
  LeaderReport report{other.context,
                      static_cast<std::uint32_t>(error ? reason.size() : other.addresses.size()),
                      error ? error->error_class() : ErrorClass::success};
  side.broadcast(bytes_of_value(report), leader);
  if (report.error != ErrorClass::success) {
    reason.resize(report.size);
    side.broadcast(std::as_writable_bytes(std::span(reason)), leader);
    throw Error(report.error, error ? reason : fmt::format("at rank {}, which leads it, {}", leader, reason));
  }
  other.addresses.resize(report.size);
  side.broadcast(std::as_writable_bytes(std::span(other.addresses)), leader);
  const Members remote = make_ref<messaging::Roster>(other.addresses);
  if (const auto shared = first_inside(local, *remote)) {
    fail(ErrorClass::group, "rank {} of the local group is in the remote group too", *shared);
  }
  prepare_to_reach(*remote);
  return {report.context, remote};
}

void prepare_to_reach(const messaging::Roster& others) {
  runtime::Process& process = this_process();
  const ProcessSet outsiders = others.processes().without(process.region().world().members);
  if (outsiders.empty()) {
    return;
  }
  if (!has_outside_peers.exchange(true) && process.welcome().arrival == control::Arrival::added) {
    process.tell(control::Joined{});
  }
  for (const ProcessSet::Run& run : outsiders.runs()) {
    process.connect_to_job(job_of(run.first));
  }
}

bool has_had_peers_outside_world() {
  return has_outside_peers;
}

}  // namespace ductile::mpi
