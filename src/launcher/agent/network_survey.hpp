#pragma once

#include <functional>
#include <optional>

#include "base/error_of.hpp"
#include "base/variables.hpp"
#include "launcher/network/host_networks.hpp"
#include "launcher/process/helper_process.hpp"
#include "launcher/process/own_process.hpp"

namespace ductile::launcher {

/// Finds out what this host can use, and reports that once, from the event loop.
class NetworkSurvey : Pinned {
 public:
  /// `environment` is the ranks', which decides which libfabric they load.
  NetworkSurvey(const SpawnContext& spawn_context, const NetworkWishes& wishes, const std::string& address,
                Environment environment, std::function<void(HostNetworks)> report)
      : found_(survey_without_libfabric(address)),
        report_(std::move(report)),
        deadline_(spawn_context.loop, [this] { finish(); }) {
    deadline_.start(0);
    if (wishes.is_for_sockets() || (found_.rdma_device.empty() && !wishes.needs_libfabric())) {
      return;
    }
    for (const auto& [variable, value] : {std::pair(variables::provider, wishes.provider),
                                          std::pair(variables::endpoint_kind, wishes.endpoint_kind)}) {
      value.empty() ? void(environment.erase(variable.name)) : void(environment[variable.name] = value);
    }
    // A tool that is preloaded for the program may need its MPI.
    environment.erase("LD_PRELOAD");
    const Words command{path_of_ductile(), "survey"};
    const auto error = error_of([&] {
      helper_.emplace(spawn_context, command, environment, [this] {
        if (helper_->has_ended()) {
          deadline_.start(0);
        }
      });
      deadline_.start(os::second * 60);
    });
    found_.complaint = error ? error->what() : "";
  }

 private:
  void finish() {
    if (helper_ && !try_add_survey(helper_->output(), found_)) {
      found_.complaint = helper_->has_ended() ? "libfabric has crashed: " + helper_->last_errors()
                                              : "libfabric has not answered in a minute";
    }
    helper_.reset();
    report_(found_);
  }

  HostNetworks found_;
  std::function<void(HostNetworks)> report_;
  Timer deadline_;
  std::optional<HelperProcess> helper_;
};

}  // namespace ductile::launcher
