#pragma once

// The stand-ins of a direct launch form a tree. On each host one is the *leader*, to which all of that host
// connect. The leaders connect to the *root*, the stand-in of the first task, whose child is mpiexec. The
// tree does for mpiexec what ssh would, and lasts from before the job until after it.

#include <algorithm>
#include <string>
#include <variant>
#include <vector>

#include "base/wire.hpp"
#include "launcher/binding/topology.hpp"
#include "launcher/common/files.hpp"
#include "launcher/network/hello.hpp"
#include "launcher/options/options.hpp"
#include "os/shared_memory.hpp"

namespace ductile::launcher {

// Towards the root.

struct Task {
  std::uint32_t rank = 0;
  std::string host;
  Words command;
  std::string directory;
  Processors processors;
  bool is_adopted = false;
  /// The file that is its standard output or error, if starting the task again would empty that.
  std::string overwritten_output;
};

/// An agent may use the processors of all tasks on its host, and so may the processes that it adds.
inline void add_processors(Processors& all, const Processors& more) {
  Processors both;
  std::ranges::set_union(all, more, std::back_inserter(both));
  all = std::move(both);
}

struct TaskSignalled {
  std::int32_t signal = 0;
};

/// An agent that a leader has started has ended. The root passes this on to mpiexec.
struct AgentEnded {
  std::uint64_t agent_id = 0;
  std::string last_words;
};

using ToRoot = std::variant<Task, TaskSignalled, AgentEnded>;

// From the root.

/// mpiexec's order to start an agent, which the root passes on to the host's leader.
struct StartAgent {
  std::string host;
  std::uint64_t agent_id = 0;
  /// For the agent's standard input.
  std::string bootstrap;
};

struct TasksOver {
  std::int32_t status = 0;
};

using FromRoot = std::variant<StartAgent, TasksOver>;

/// mpiexec's first message from the root.
struct TaskList {
  std::uint64_t number = 0;
  /// By rank.
  std::vector<Task> tasks;
};

/// A command line may be too long for a packet, so it travels in an enclosed file.
template <class Message>
os::Descriptor encode_in_file(const Message& message) {
  const std::vector<std::byte> bytes = wire::encode(message);
  os::Descriptor file = os::create_memory_file("ductile-tasks");
  write_text(file, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}, "a file in memory");
  return file;
}

template <class Message>
Message decode_file(const os::Descriptor& file) {
  return decode_message<Message>(read_needed_file(fmt::format("/proc/self/fd/{}", file.get()), SIZE_MAX));
}

}  // namespace ductile::launcher
