#pragma once

#include <functional>
#include <optional>
#include <string>

#include "launcher/agent/orders.hpp"
#include "launcher/loop/packet_channel.hpp"
#include "launcher/process/helper_process.hpp"
#include "os/shared_memory.hpp"
#include "undo/protocol.hpp"

namespace ductile::launcher {

/// The name by which a command knows that it has been started as a recorder.
inline constexpr std::string_view recorder_program = "ductile-undo";

/// The recorder's own side: what its `main` does.
int run_recorder();

/// An agent's recorder: the process that writes the host's undo log. It is a process so that it can seal the
/// log after the agent has been killed.
class HostRecorder : Pinned {
 public:
  /// `listener` holds the name of its socket. With `needs_lease`, no file changes until `renew_lease` allows
  /// it.
  HostRecorder(const SpawnContext& spawn_context, os::Descriptor listener, bool needs_lease,
               std::function<void(AgentReport)> report);
  /// The job's processes must have ended. It waits until the log is sealed.
  ~HostRecorder();

  void carry_out(const undo::ToRecorder& order);

  /// The function may be called on any thread, also after this object has gone.
  std::function<void(os::Nanoseconds)> lease_renewer() const;

 private:
  undo::HookTable& table() const { return *reinterpret_cast<undo::HookTable*>(table_->data()); }
  void listen();
  void note_death();

  std::function<void(AgentReport)> report_;
  std::shared_ptr<os::Mapping> table_;
  std::optional<PacketChannel> channel_;
  std::string segment_;
};

}  // namespace ductile::launcher
