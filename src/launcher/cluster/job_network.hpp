#pragma once

#include <functional>
#include <map>
#include <optional>

#include "launcher/agent/orders.hpp"
#include "launcher/cluster/network_choice.hpp"

namespace ductile::launcher {

/// What `ductile status` shows.
struct NetworkReport {
  /// Empty unless the job spans hosts and has chosen.
  std::string provider;
  /// The name of the device on the first host.
  std::string device;
  FastNetwork::Kind kind{};
  /// Whether some ranks use the agents' TCP instead.
  bool has_fallen_back = false;
};

/// Has the hosts that run ranks surveyed, chooses their network once all have answered, and tells them. A
/// host that comes later and lacks it uses TCP.
class JobNetwork {
 public:
  struct Handlers {
    std::function<void(HostId, const Order&)> order;
    std::function<std::string(HostId)> name_of;
    std::function<void(const std::string&)> warn;
    std::function<void(const std::string&)> fail;
  };

  JobNetwork(NetworkWishes wishes, Handlers handlers)
      : wishes_(std::move(wishes)), handlers_(std::move(handlers)) {}

  /// The job has reached beyond mpiexec's host. Nothing is surveyed before that.
  void begin();
  void note_ranks_on(HostId host);
  void hear(HostId host, HostNetworks networks);
  void note_fallback(HostId host, const std::string& reason);
  void forget(HostId host);
  /// For a job that returns to a checkpoint.
  void clear();

  NetworkReport report() const { return hosts_.size() > 1 ? report_ : NetworkReport(); }

 private:
  std::vector<SurveyedHost> list_surveyed() const;
  void choose_if_due();
  void assign(HostId host, const HostNetworks& networks);
  /// Fails the job if the user has demanded libfabric, and else warns if a host has an RDMA device that goes
  /// unused.
  void report_use_of_tcp();
  void warn_once(const std::string& text);

  NetworkWishes wishes_;
  Handlers handlers_;
  std::map<HostId, std::optional<HostNetworks>> hosts_;
  std::size_t unanswered_ = 0;
  bool has_begun_ = false;
  bool has_chosen_ = false;
  bool has_warned_ = false;
  std::optional<FastNetwork> choice_;
  NetworkReport report_;
};

}  // namespace ductile::launcher
