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

/// The `main` of the recorder process.
int run_recorder();

/// An agent's handle on its recorder, which writes the host's undo log. The recorder is a separate process so
/// that it can seal the log after the agent has been killed.
class HostRecorder : Pinned {
 public:
  /// `listener` holds the name of the recorder's socket. With `needs_lease`, no file changes until the
  /// function from `lease_renewer` allows it.
  HostRecorder(const SpawnContext& spawn_context, os::Descriptor listener, bool needs_lease,
               const std::string& audit_module, std::function<void(AgentReport)> report);
  /// Waits until the log is sealed. The job's processes must have ended.
  ~HostRecorder();

  void carry_out(const undo::ToRecorder& order);

  /// The returned function may be called on any thread, also after this object has gone.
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
