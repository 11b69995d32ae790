#include "runtime/other_hosts.hpp"

#include <algorithm>

#include "base/error_of.hpp"
#include "messaging/wait.hpp"
#include "runtime/process.hpp"
#include "transport/fabric/provider.hpp"

namespace ductile::runtime {

void OtherHosts::finish_sending() {
  using messaging::Access;
  const auto is_on_one_host = [this] { return !has_had_site_ && !spans_hosts(); };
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
  // libfabric's destructor must not run while the service thread is still starting it.
  const auto is_done = [&] {
    return is_on_one_host() || (has_had_site_ && std::ranges::all_of(endpoints, is_confirmed));
  };
  // If the endpoints have failed, nobody wants what they sent.
  error_of([&] { messaging::wait_until(endpoints, is_done, [] { return messaging::Awaited{}; }); });
}

bool OtherHosts::spans_hosts() const {
  return process_.locations().latest()->hosts.has_several_hosts();
}

void OtherHosts::on_detached() {
  address_.reset();
  has_remote_neighbours_ = false;
  invitations_.clear();
}

void OtherHosts::on_attached(control::Generation generation) {
  on_detached();
  generation_ = generation;
}

void OtherHosts::on_invited(control::Invitation invitation) {
  // Each job counts its own generations.
  const bool is_current =
      invitation.generation == generation_ || job_of(invitation.from.process) != job_of(process_.id());
  if (is_current && !invitation.card.empty()) {
    invitations_.push_back(std::move(invitation));
  }
}

void OtherHosts::on_declined(LockedEndpoints& locked, const control::Invitation& invitation) {
  messaging::Endpoint* endpoint = locked.find(invitation.from.endpoint);
  if (invitation.generation == generation_ && endpoint != nullptr) {
    endpoint->note_declined(invitation.to);
    locked.async_progress();
  }
}

bool OtherHosts::is_site_wanted() const {
  return address_ && (spans_hosts() || has_remote_neighbours_) &&
         process_.endpoints().network().site() == nullptr;
}

void OtherHosts::prepare() {
  if (is_site_wanted() && (!provider_ || provider_->address() != *address_)) {
    provider_ = std::make_shared<const transport::fabric::Provider>(*address_);
  }
}

void OtherHosts::update(LockedEndpoints& locked) {
  transport::Network& network = process_.endpoints().network();
  if (is_site_wanted()) {
    network.open_site(provider_, *this);
    has_had_site_ = true;
  }
  if (network.site() != nullptr) {
    for (const control::Invitation& invitation : std::exchange(invitations_, {})) {
      // It comes again, should the endpoint be made later.
      messaging::Endpoint* endpoint = locked.find(invitation.to.endpoint);
      if (endpoint != nullptr && !process_.failures().has_failed(invitation.from.process)) {
        endpoint->accept_invitation(invitation.from, invitation.card);
      }
    }
  }
  locked.async_progress();
  locked.wake();
}

void OtherHosts::invite(Address from, Address to, const std::string& card) {
  if (const auto host = process_.host_towards(to.process)) {
    process_.tell(control::Invite{*host, {generation_, from, to, card}});
  }
}

void OtherHosts::nudge(ProcessId process) {
  process_.nudge(process);
}

void OtherHosts::report_severed(ProcessId process, const std::string& reason) {
  process_.tell(control::Severed{generation_, process, reason});
}

}  // namespace ductile::runtime
