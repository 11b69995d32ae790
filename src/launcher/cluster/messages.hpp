#pragma once

#include <string>
#include <variant>
#include <vector>

#include "launcher/agent/host_plan.hpp"
#include "launcher/agent/orders.hpp"
#include "launcher/network/cipher.hpp"
#include "launcher/network/hello.hpp"
#include "launcher/network/host_timeouts.hpp"

// How mpiexec and the agent of another host come together, and the frames between them.
//
// mpiexec runs `ductile agent` there, and writes one line to its standard input: the release, a blank, and a
// Bootstrap in hexadecimal. The agent makes two
// connections, one for frames and one for heartbeats, and each starts with a Call.
namespace ductile::launcher {

/// The file that is mpiexec's standard input. An agent that sees the same one opens it itself.
struct InputFile {
  std::string path;
  std::int64_t size = 0;
  std::int64_t modified = 0;
  std::int64_t position = 0;

  void fields(auto& visit) { visit(path, size, modified, position); }
};

struct Bootstrap {
  Secret secret;
  /// Tells this start of an agent from all others.
  std::uint64_t ticket = 0;
  std::vector<std::string> addresses;
  std::uint16_t port = 0;
  std::string interface;

  void fields(auto& visit) { visit(secret, ticket, addresses, port, interface); }
};

/// mpiexec answers each of an agent's calls with an empty message. On the first connection this follows.
struct AgentSetup {
  HostPlan plan;
  HostTimeouts host_timeouts;
  os::Nanoseconds grace_period = 0;
  std::optional<int> checkpoint_signal;
  bool is_under_slurm = false;
  std::optional<InputFile> input_file;
  /// False where standard input is at its end from the start.
  bool has_input = false;

  void fields(auto& visit) {
    visit(plan, host_timeouts, grace_period, checkpoint_signal, is_under_slurm, input_file, has_input);
  }
};

struct ToAgent {
  std::vector<Order> orders;
  /// So much more of the ranks' output has been passed on.
  Bytes output_taken = 0;
  /// Kill the ranks, send the last of their output, and end.
  bool is_dismissed = false;

  void fields(auto& visit) { visit(orders, output_taken, is_dismissed); }
};

/// With this much on its way, an agent leaves its ranks' pipes unread.
inline constexpr Bytes max_unacknowledged_output = 512 * kibibyte;

/// A step in one stream of a rank.
struct OutputChunk {
  enum class Then : std::uint8_t { more, flush, end };

  std::uint64_t feed = 0;
  ProcessId process{};
  Stream stream{};
  std::string text;
  Then then{};

  void fields(auto& visit) { visit(feed, process, stream, text, then); }
};

/// Its parts are taken in this order.
struct FromAgent {
  std::vector<OutputChunk> output;
  std::vector<AgentReport> reports;
  std::vector<control::Event> events;

  void fields(auto& visit) { visit(output, reports, events); }
};

std::string encode_bootstrap(const Bootstrap& bootstrap);
/// The line has no end. It fails if that is of another release.
Bootstrap decode_bootstrap(const std::string& line);

/// Nothing unless the descriptor is a file that has a name.
std::optional<InputFile> describe_input_file(int descriptor);
/// Empty unless this host has the same file.
os::Descriptor open_input_file(const InputFile& file);

}  // namespace ductile::launcher
