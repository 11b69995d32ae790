#include "runtime/other_hosts.hpp"

#include <algorithm>

#include "base/error_of.hpp"
#include "messaging/wait.hpp"
#include "runtime/process.hpp"
#include "transport/backends.hpp"

namespace ductile::runtime {

void OtherHosts::finish_sending() {
  using messaging::Access;
  const auto is_on_one_host = [this] { return !has_had_remote_access_ && !spans_hosts(); };
  if (is_on_one_host()) {
    return;
  }
  const std::vector<messaging::Endpoint*> endpoints = process_.endpoints().all();
  for (messaging::Endpoint* endpoint : endpoints) {
    Access(*endpoint, Access::Purpose::upkeep)->request_confirmation();
  }
  const auto is_confirmed = [](messaging::Endpoint* endpoint) {
    return Access(*endpoint, Access::Purpose::upkeep)->is_confirmed();
  };
  // The process must not exit, and run the destructors of the back end's library, while the service thread is
  // still loading that.
  const auto is_done = [&] {
    return is_on_one_host() || (has_had_remote_access_ && std::ranges::all_of(endpoints, is_confirmed));
  };
  // If the endpoints have failed, nobody wants what they sent.
  error_of([&] { messaging::wait_until(endpoints, is_done, [] { return messaging::Awaited{}; }); });
}

bool OtherHosts::spans_hosts() const {
  return process_.locations().latest()->hosts.has_several_hosts();
}

void OtherHosts::on_detached() {
  address_.reset();
  network_.reset();
  has_remote_neighbours_ = false;
  notes_.clear();
}

void OtherHosts::on_attached(control::Generation generation) {
  on_detached();
  generation_ = generation;
}

void OtherHosts::on_note(control::TransportNote note) {
  // Each job counts its own generations.
  const bool is_current =
      note.generation == generation_ || job_of(note.from.process) != job_of(process_.id());
  // An empty note only asks whether this process is still there.
  if (is_current && !note.bytes.empty()) {
    notes_.push_back(std::move(note));
  }
}

void OtherHosts::on_note_returned(LockedEndpoints& locked, const control::TransportNote& note) {
  messaging::Endpoint* endpoint = locked.find(note.from.endpoint);
  if (note.generation == generation_ && endpoint != nullptr) {
    endpoint->on_note_returned(note.to);
    locked.async_progress();
  }
}

bool OtherHosts::is_remote_access_wanted() const {
  return address_ && ((spans_hosts() && network_) || has_remote_neighbours_);
}

void OtherHosts::prepare() {
  if (!address_ || !is_remote_access_wanted()) {
    return;
  }
  const std::size_t processes = process_.locations().latest()->hosts.size();
  if (!backends_.plain || plain_address_ != *address_) {
    backends_ = {transport::load_plain_backend(*address_, processes)};
    plain_address_ = *address_;
    fast_network_.reset();
  }
  if (!network_ || network_->fast == fast_network_) {
    return;
  }
  fast_network_ = network_->fast;
  backends_ = {backends_.plain, nullptr, network_->is_required};
  try {
    backends_.fast = fast_network_
                         ? transport::load_fast_backend(*fast_network_, processes, ordinal_of(process_.id()))
                         : nullptr;
  } catch (const Error& error) {
    if (backends_.is_fast_required) {
      throw;
    }
    report_fallback(error.what());
  }
}

void OtherHosts::update(LockedEndpoints& locked) {
  transport::Network& network = process_.endpoints().network();
  if (transport::RemoteAccess* access = network.remote(); access != nullptr && !access->backends.fast) {
    // A job that opened remote access to reach another job may only now have spread over several hosts.
    access->backends = backends_;
  } else if (access == nullptr && is_remote_access_wanted()) {
    network.open_remote(backends_, *this);
    has_had_remote_access_ = true;
  }
  if (network.remote() != nullptr) {
    for (const control::TransportNote& note : std::exchange(notes_, {})) {
      // If the endpoint does not exist yet, the note is dropped. Its sender repeats it.
      messaging::Endpoint* endpoint = locked.find(note.to.endpoint);
      if (endpoint != nullptr && !process_.failures().has_failed(note.from.process)) {
        endpoint->on_note(note.from, note.bytes);
      }
    }
  }
  locked.async_progress();
  locked.wake();
}

void OtherHosts::send_note(Address from, Address to, const std::string& bytes) {
  if (const auto host = process_.host_towards(to.process)) {
    process_.tell(control::SendNote{*host, {generation_, from, to, bytes}});
  }
}

void OtherHosts::nudge(ProcessId process) {
  process_.nudge(process);
}

void OtherHosts::report_unreachable(ProcessId process, const std::string& reason) {
  process_.tell(control::Severed{generation_, process, reason});
}

void OtherHosts::report_fallback(const std::string& reason) {
  process_.tell(control::FellBack{reason});
}

}  // namespace ductile::runtime
