#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string>

#include "transport/fabric/fabric_backend.hpp"
#include "transport/fabric/strict_provider.hpp"
#include "transport/tcp/tcp_port.hpp"

namespace ductile::transport {

/// The loopback address, unless a guest with an RDMA device gives that device's address.
inline std::string test_address() {
  const char* stated = std::getenv("DUCTILE_TEST_ADDRESS");
  return stated != nullptr ? stated : "127.0.0.1";
}

inline const fabric::Library& test_library() {
  static const auto* library = new fabric::Library();
  return *library;
}

class OfferedBackend final : public Backend {
 public:
  OfferedBackend(fabric::Offer offer, bool is_strict) : offer_(std::move(offer)) {
    if (is_strict) {
      strict_.emplace(test_library(), *offer_.info);
    }
  }

  NetworkId network() const override { return NetworkId{1}; }
  std::unique_ptr<Port> open_port(PortOwner& owner) override {
    return fabric::open_port(owner, test_library(), offer_, watch_.get());
  }

 private:
  fabric::Offer offer_;
  std::optional<fabric::StrictProvider> strict_;
  std::unique_ptr<fabric::MappingWatch> watch_ = fabric::MappingWatch::try_start();
};

struct TestNetwork {
  const char* name;
  FastNetwork::Kind kind;
  /// The libfabric providers that may serve. The native connectionless provider has two names.
  std::vector<std::string> providers = {};
  bool is_strict = false;

  bool has_connections() const { return kind != FastNetwork::Kind::connectionless; }

  /// Null if this machine lacks it.
  std::shared_ptr<Backend> load(std::size_t most_connections = 80) const {
    if (kind == FastNetwork::Kind::sockets) {
      return std::make_shared<tcp::TcpBackend>(NetworkId{1}, test_address(), most_connections);
    }
    for (fabric::Offer& offer : fabric::list_offers(test_library(), kind)) {
      if (std::ranges::count(providers, offer.network.provider) != 0 &&
          offer.network.devices.front().address == test_address()) {
        return std::make_shared<OfferedBackend>(std::move(offer), is_strict);
      }
    }
    return nullptr;
  }

  friend void PrintTo(const TestNetwork& network, std::ostream* out) { *out << network.name; }
};

inline std::vector<TestNetwork> test_networks() {
  using enum FastNetwork::Kind;
  if (std::getenv("DUCTILE_TEST_ADDRESS") != nullptr) {
    return {{"verbs", connected, {"verbs"}}, {"verbs_rxm", connectionless, {"verbs;ofi_rxm"}}};
  }
  return {{"sockets", sockets},
          {"connected", connected, {"tcp"}},
          {"connectionless", connectionless, {"net", "tcp"}},
          {"strict", connectionless, {"net", "tcp"}, true},
          {"rxm", connectionless, {"tcp;ofi_rxm"}},
          {"rxd", connectionless, {"udp;ofi_rxd"}}};
}

class OnEachNetwork : public testing::TestWithParam<TestNetwork> {
 protected:
  void SetUp() override { ASSERT_TRUE(backend = GetParam().load()); }

  std::shared_ptr<Backend> backend;
};

}  // namespace ductile::transport
