#include "mpi/comm/other_side.hpp"

#include "base/error_of.hpp"
#include "mpi/comm/census.hpp"
#include "mpi/job/process.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

std::atomic<bool> has_outside_peers{false};

/// What a leader tells its side, before the addresses or the error's text.
struct Tidings {
  ContextId context{};
  std::uint32_t size = 0;
  ErrorClass error = ErrorClass::success;
};

}  // namespace

std::pair<ContextId, Members> learn_other_side(const collective::Blocking& side,
                                               const messaging::Roster& local, Rank rank, Rank leader,
                                               FunctionRef<OtherSide()> meet) {
  OtherSide other;
  const auto error = rank == leader ? error_of([&] { other = meet(); }) : std::nullopt;
  std::string reason = error ? error->what() : "";
  Tidings tidings{other.context, static_cast<std::uint32_t>(error ? reason.size() : other.addresses.size()),
                  error ? error->error_class() : ErrorClass::success};
  side.broadcast(bytes_of_value(tidings), leader);
  if (tidings.error != ErrorClass::success) {
    reason.resize(tidings.size);
    side.broadcast(std::as_writable_bytes(std::span(reason)), leader);
    throw Error(tidings.error,
                error ? reason : fmt::format("at rank {}, which leads it, {}", leader, reason));
  }
  other.addresses.resize(tidings.size);
  side.broadcast(std::as_writable_bytes(std::span(other.addresses)), leader);
  const Members remote = make_ref<messaging::Roster>(other.addresses);
  if (const auto shared = first_inside(local, *remote)) {
    fail(ErrorClass::group, "rank {} of the local group is in the remote group too", *shared);
  }
  get_acquainted(*remote);
  return {tidings.context, remote};
}

void get_acquainted(const messaging::Roster& others) {
  runtime::Process& process = this_process();
  const ProcessSet strangers = others.processes().without(process.region().world().members);
  if (strangers.empty()) {
    return;
  }
  if (!has_outside_peers.exchange(true) && process.welcome().arrival == control::Arrival::added) {
    process.tell(control::Joined{});
  }
  for (const ProcessSet::Run& run : strangers.runs()) {
    process.connect_to_job(job_of(run.first));
  }
}

bool has_had_peers_outside_world() {
  return has_outside_peers;
}

}  // namespace ductile::mpi
