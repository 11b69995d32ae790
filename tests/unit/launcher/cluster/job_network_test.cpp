#include "launcher/cluster/job_network.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace ductile::launcher {
namespace {

using enum FastNetwork::Kind;

constexpr std::uint64_t gigabit = 1'000'000'000;

FastNetwork network_of(FastNetwork::Kind kind, const char* provider, const char* device, int subnet, int host,
                       std::uint64_t gigabits) {
  return {kind,
          provider,
          fmt::format("10.{}.0.0/16", subnet),
          {{device, fmt::format("10.{}.0.{}", subnet, host)}},
          gigabits * gigabit};
}

HostNetworks with_ethernet(int host, std::uint64_t gigabits = 1) {
  return {.plain = network_of(sockets, "tcp", "eth0", 0, host, gigabits)};
}

HostNetworks with_infiniband(int host, std::uint64_t ethernet = 1, std::uint64_t infiniband = 100) {
  HostNetworks networks = with_ethernet(host, ethernet);
  networks.others = {network_of(sockets, "tcp", "ib0", 1, host, infiniband),
                     network_of(connectionless, "verbs;ofi_rxm", "mlx5_0", 1, host, infiniband),
                     network_of(connected, "verbs", "mlx5_0", 1, host, infiniband)};
  networks.rdma_device = "mlx5_0";
  return networks;
}

struct Job {
  explicit Job(const std::vector<HostNetworks>& hosts, NetworkWishes wishes = {})
      : network(std::move(wishes), {[this](HostId host, const Order& order) {
                                      if (const auto* given = std::get_if<control::HostNetwork>(&order)) {
                                        assigned[number(host)] =
                                            given->fast ? given->fast->devices.front().address : "plain";
                                      }
                                    },
                                    [](HostId host) { return fmt::format("n{}", number(host)); },
                                    [this](const std::string& text) { warnings.push_back(text); },
                                    [this](const std::string& text) { error = text; }}) {
    for (std::uint32_t host = 0; host < hosts.size(); ++host) {
      network.note_ranks_on(HostId{host});
    }
    for (std::uint32_t host = 0; host < hosts.size(); ++host) {
      network.hear(HostId{host}, hosts[host]);
    }
  }

  std::string choice() const { return network.report().provider + " on " + network.report().device; }

  std::map<std::uint32_t, std::string> assigned;
  std::vector<std::string> warnings;
  std::string error;
  JobNetwork network;
};

TEST(JobNetwork, TheFastestThatAllHostsHaveIsTakenAndEachHostGetsItsOwnAddress) {
  const Job job({with_infiniband(1), with_infiniband(2)});
  EXPECT_EQ(job.choice(), "verbs on mlx5_0");
  EXPECT_EQ(job.assigned, (std::map<std::uint32_t, std::string>{{0, "10.1.0.1"}, {1, "10.1.0.2"}}));
  EXPECT_TRUE(job.warnings.empty());
}

TEST(JobNetwork, ADevicesOwnProviderComesBeforeVerbs) {
  std::vector hosts{with_infiniband(1), with_infiniband(2)};
  for (HostNetworks& host : hosts) {
    host.others.push_back({connectionless, "opx", "opx", {{"hfi1_0"}}});
  }
  EXPECT_EQ(Job(hosts).choice(), "opx on hfi1_0");
}

TEST(JobNetwork, AHostWithoutTheDeviceMeansTcpAndIsNamedOnce) {
  Job job({with_infiniband(1), with_ethernet(2)});
  job.network.note_ranks_on(HostId{2});
  job.network.hear(HostId{2}, with_ethernet(3));
  EXPECT_EQ(job.choice(), "tcp on eth0");
  EXPECT_EQ(job.warnings, std::vector<std::string>{
                              "the hosts use TCP, although n0 has the RDMA device mlx5_0: n1 has none"});
}

TEST(JobNetwork, WithoutAProviderTcpTakesTheFastestInterface) {
  std::vector hosts{with_infiniband(1), with_infiniband(2)};
  hosts[1].others.resize(1);
  hosts[1].complaint = "libfabric is not installed";
  const Job job(hosts);
  EXPECT_EQ(job.choice(), "tcp on ib0");
  EXPECT_TRUE(job.warnings.at(0).ends_with("on n1, libfabric is not installed"));
}

TEST(JobNetwork, ABridgeThatEachHostHasAtOneAddressJoinsNone) {
  std::vector hosts{with_ethernet(1), with_ethernet(2)};
  for (HostNetworks& host : hosts) {
    host.others.push_back(network_of(sockets, "tcp", "docker0", 17, 1, 10));
  }
  EXPECT_EQ(Job(hosts).choice(), "tcp on eth0");
}

TEST(JobNetwork, ASlowPortWithRdmaLosesToFastEthernet) {
  EXPECT_EQ(Job({with_infiniband(1, 100, 10), with_infiniband(2, 100, 10)}).choice(), "tcp on eth0");
  EXPECT_EQ(Job({with_infiniband(1, 100, 25), with_infiniband(2, 100, 25)}).choice(), "verbs on mlx5_0");
}

TEST(JobNetwork, WishesAreFollowed) {
  const std::vector hosts{with_infiniband(1), with_infiniband(2)};
  EXPECT_EQ(Job(hosts, {.endpoint_kind = "connectionless"}).choice(), "verbs;ofi_rxm on mlx5_0");
  EXPECT_EQ(Job(hosts, {.provider = "verbs;ofi_rxm"}).choice(), "verbs;ofi_rxm on mlx5_0");
  EXPECT_EQ(Job(hosts, {.interface = "eth0"}).choice(), "tcp on eth0");
}

TEST(JobNetwork, AProviderThatAHostLacksEndsTheJobWithTheCure) {
  const Job job({with_infiniband(1), with_ethernet(2)}, {.provider = "verbs"});
  EXPECT_EQ(job.error,
            "FI_PROVIDER is 'verbs', but libfabric offers nothing of the kind on n1; unset FI_PROVIDER for "
            "the fastest network that all hosts have");
  EXPECT_TRUE(job.assigned.empty());
}

TEST(JobNetwork, AHostThatComesLaterAndLacksItUsesTcp) {
  Job job({with_infiniband(1), with_infiniband(2)});
  job.network.note_ranks_on(HostId{2});
  job.network.hear(HostId{2}, with_ethernet(3));
  EXPECT_EQ(job.assigned.at(2), "plain");
  EXPECT_TRUE(job.network.report().has_fallen_back);
  EXPECT_TRUE(job.warnings.at(0).starts_with("a new host uses TCP"));
}

TEST(JobNetwork, AHostThatIsLostBeforeItAnswersHoldsUpNobody) {
  Job job({});
  for (const std::uint32_t host : {0, 1, 2}) {
    job.network.note_ranks_on(HostId{host});
  }
  job.network.hear(HostId{0}, with_infiniband(1));
  job.network.hear(HostId{2}, with_infiniband(3));
  EXPECT_TRUE(job.assigned.empty());
  job.network.forget(HostId{1});
  EXPECT_EQ(job.assigned.size(), 2);
}

}  // namespace
}  // namespace ductile::launcher
