#include "transport/stream/stream_channels.hpp"

#include "base/error.hpp"
#include "os/local_socket.hpp"

namespace ductile::transport::stream {
namespace {

// Any other token is the index of an inlet.
constexpr std::uint64_t listener_token = ~std::uint64_t{0};
constexpr std::uint64_t sender_token = listener_token - 1;

}  // namespace

StreamChannels::StreamChannels(std::string network, Address self, SinkDirectory& sinks)
    : network_(std::move(network)),
      self_(self),
      sinks_(sinks),
      listener_(os::listen_locally(name_of(self), os::SocketKind::stream)) {
  if (!listener_) {
    fail(ErrorClass::other, "the socket name '{}' is taken", name_of(self));
  }
  poller_.watch(listener_, os::Poller::Interest::readable, listener_token);
}

std::string StreamChannels::name_of(Address address) const {
  return fmt::format("{}.{}.{}", network_, number(address.process), number(address.endpoint));
}

StreamSender& StreamChannels::connect(Address destination) {
  os::Descriptor socket = os::connect_locally(name_of(destination), os::SocketKind::stream);
  return *senders_.emplace_back(
      std::make_unique<StreamSender>(std::move(socket), self_, destination.process, poller_, sender_token));
}

bool StreamChannels::poll() {
  bool happened = poller_.poll([this](std::uint64_t token) { handle(token); });
  for (const auto& sender : senders_) {
    happened |= sender->flush();
  }
  return happened;
}

void StreamChannels::handle(std::uint64_t token) {
  if (token == listener_token) {
    while (os::Descriptor socket = os::accept_locally(listener_)) {
      poller_.watch(socket, os::Poller::Interest::readable, receivers_.size());
      receivers_.push_back(std::make_unique<StreamReceiver>(std::move(socket), sinks_));
    }
  } else if (token != sender_token && !receivers_[token]->read()) {
    poller_.forget(receivers_[token]->socket());
  }
}

}  // namespace ductile::transport::stream
