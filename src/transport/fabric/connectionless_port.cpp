#include "transport/fabric/connectionless_port.hpp"

#include "base/error_of.hpp"

namespace ductile::transport::fabric {

/// The packet that begins a call.
struct Opening {
  PacketHeader header;
  struct Body {
    Greeting greeting;
    CallKey key{};
    PortAddress caller;
  } body;
};

class ConnectionlessPort::Link final : public FabricConnection {
 public:
  Link(ConnectionOwner& owner, ConnectionlessPort& port, CallKey key, const PortAddress& peer)
      : FabricConnection(owner, port, key), port_(port), peer_(peer) {
    target_ = port.main_.target_at(peer);
    if (target_.endpoint == nullptr) {
      note_failure("libfabric cannot use its address");
    }
  }

  ~Link() override {
    if (is_reading()) {
      port_.close_reader();
    }
  }

  void open_with(const Greeting& greeting) {
    opening_ = std::make_unique<Opening>(Opening{.body = {greeting, key(), port_.address()}});
  }
  bool has_unsent() const override { return opening_ || FabricConnection::has_unsent(); }

  void push() override {
    if (opening_ && try_send_packet(bytes_of(*opening_))) {
      opening_.reset();
    }
    FabricConnection::push();
  }

 private:
  Target target_for_reads() override { return port_.target_for_reads(peer_); }

  ConnectionlessPort& port_;
  PortAddress peer_;
  std::unique_ptr<Opening> opening_;
};

ConnectionlessPort::Endpoint::Endpoint(Domain& domain) {
  const fi_av_type type = domain.info().domain_attr->av_type;
  fi_av_attr attributes{.type = type != FI_AV_UNSPEC ? type : FI_AV_TABLE};
  fid_av* table = nullptr;
  domain.library().check(fi_av_open(&domain.domain(), &attributes, &table, nullptr),
                         "open a table of addresses");
  table_.reset(table);
  endpoint_ = domain.open_endpoint(domain.info(), nullptr, {&table->fid});
}

Target ConnectionlessPort::Endpoint::target_at(const PortAddress& address) {
  const std::string name(reinterpret_cast<const char*>(address.bytes.data()),
                         std::min(address.size, address.bytes.size()));
  fi_addr_t& entry = known_.try_emplace(name, FI_ADDR_NOTAVAIL).first->second;
  if (entry == FI_ADDR_NOTAVAIL &&
      fi_av_insert(table_.get(), address.bytes.data(), 1, &entry, 0, nullptr) != 1) {
    return {};
  }
  return {endpoint_.get(), entry};
}

ConnectionlessPort::ConnectionlessPort(PortOwner& owner, const Library& library, const fi_info& offer,
                                       MappingWatch* watch)
    : FabricPort(owner, library, offer, watch), main_(domain()) {
  start(main_.get(), main_.get().fid, nullptr);
}

std::unique_ptr<Connection> ConnectionlessPort::call(ConnectionOwner& owner, const PortAddress& callee,
                                                     const Greeting& greeting) {
  auto link = std::make_unique<Link>(owner, *this, make_key(), callee);
  link->open_with(greeting);
  return link;
}

void ConnectionlessPort::on_keyless_packet(std::span<const std::byte> body) {
  if (const auto opening = read_record<Opening::Body>(body);
      opening && !connections().contains(opening->key)) {
    owner().on_call(*this, opening->greeting, [&](ConnectionOwner& owner) -> std::unique_ptr<Connection> {
      return std::make_unique<Link>(owner, *this, opening->key, opening->caller);
    });
  }
}

void ConnectionlessPort::poll(bool is_thorough) {
  FabricPort::poll(is_thorough);
  if (is_thorough) {
    drop_silent_clients();
  }
}

Target ConnectionlessPort::target_for_reads(const PortAddress& address) {
  // A device may have few endpoints for its host's ranks.
  can_read_ = can_read_ && (reader_ || !error_of([&] { reader_.emplace(domain()); }));
  return reader_ ? reader_->target_at(address) : Target();
}

void ConnectionlessPort::close_reader() {
  for (const auto& [key, connection] : connections()) {
    connection->restart_read();
  }
  destinations().clear();
  reader_.reset();
}

}  // namespace ductile::transport::fabric
