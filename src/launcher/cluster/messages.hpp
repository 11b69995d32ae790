#pragma once

#include <string>
#include <vector>

#include "launcher/agent/host_plan.hpp"
#include "launcher/agent/orders.hpp"
#include "launcher/input/input_file.hpp"
#include "launcher/network/heartbeat_monitor.hpp"
#include "launcher/network/hello.hpp"

// The messages between mpiexec and the agent of another host.
//
// The agent makes two connections, one for these messages and one for heartbeats. Each starts with a
// ConnectionHello, which mpiexec answers with an empty message.
namespace ductile::launcher {

/// What mpiexec sends an agent before any order.
struct AgentSetup {
  HostPlan plan;
  HostTimeouts host_timeouts;
  os::Nanoseconds grace_period = 0;
  std::optional<int> checkpoint_signal;
  bool is_under_slurm = false;
  std::optional<InputFile> input_file;
  /// False where standard input is at its end from the start.
  bool has_input = false;
};

struct ToAgent {
  std::vector<Order> orders;
  /// Acknowledges that many more bytes of the ranks' output.
  Bytes output_taken = 0;
  /// Tells the agent to kill its ranks, send the last of their output, and end.
  bool is_dismissed = false;
};

/// While this much output is unacknowledged, an agent stops reading its ranks' pipes.
inline constexpr Bytes max_unacknowledged_output = 512 * kibibyte;

/// Some output of one stream of a rank, and what happens to the stream after it.
struct OutputChunk {
  enum class Then : std::uint8_t { more, flush, end };

  std::uint64_t feed = 0;
  ProcessId process{};
  Stream stream{};
  std::string text;
  Then then{};
};

/// mpiexec handles the three parts in this order.
struct FromAgent {
  std::vector<OutputChunk> output;
  std::vector<AgentReport> reports;
  std::vector<control::Event> events;
};

}  // namespace ductile::launcher
