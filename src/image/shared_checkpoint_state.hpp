#pragma once

#include <poll.h>

#include <atomic>
#include <cstdint>

#include "image/checksum.hpp"
#include "image/format.hpp"
#include "image/raw_calls.hpp"
#include "os/futex.hpp"
#include "os/shared_memory.hpp"

namespace ductile::image {

/// Memory that the processes of a host share with their agent for one checkpoint. A parked process cannot
/// read messages, so it learns here when to write its image and when to go on. The processes also settle here
/// which of them saves memory that several have mapped. Saved libraries depend on the layout, so it is part
/// of the link between rank and agent.
class SharedCheckpointState {
 public:
  enum class Stage : std::uint32_t { parking, writing, over };

  /// `file` is a memory file, which is empty at first. `socket` leads to the agent: if the agent closes it,
  /// no stage will be announced any more, and a wait ends with `over`. A process with no socket
  /// gives the agent's pid.
  explicit SharedCheckpointState(const os::Descriptor& file, int socket = -1, pid_t agent = 0)
      : socket_(socket), agent_(agent) {
    os::grow_memory_file(file, sizeof(Layout));
    mapping_ = os::Mapping(file, 0, sizeof(Layout));
  }

  std::uint64_t address() const { return reinterpret_cast<std::uint64_t>(mapping_.data()); }

  Stage stage() const { return Stage{layout().stage.load()}; }

  void announce(Stage stage) {
    layout().stage = number(stage);
    wake();
  }

  void wake() const { os::futex_wake(layout().stage, ~0U); }

  bool is_over() const {
    pollfd end{.fd = socket_, .events = POLLRDHUP};
    return stage() == Stage::over || ::poll(&end, 1, 0) > 0 || is_agent_gone();
  }

  bool is_agent_gone() const { return agent_ != 0 && call_kernel(SYS_kill, agent_, 0) == -ESRCH; }

  /// Sleeps while the stage is `present`, and returns the next. It runs `look` whenever it is woken.
  Stage wait_beyond(
      Stage present, FunctionRef<void()> look = [] {}) const {
    while (stage() == present) {
      look();
      os::futex_wait(layout().stage, number(present), ~0U, os::now() + os::second);
      if (is_over()) {
        return Stage::over;
      }
    }
    return stage();
  }

  /// The number that the checkpoint gets if it is committed. The agent sets it before anyone else looks.
  std::uint32_t checkpoint() const { return layout().checkpoint; }
  void set_checkpoint(std::uint32_t checkpoint) { layout().checkpoint = checkpoint; }

  /// Ranks of link 2 learn from this whether the checkpoint was committed, once the stage is `over`.
  void note_commit() { layout().is_committed = 1; }

  /// Whether the caller is to save this part of an object. The answer is true for exactly one caller, or for
  /// several if the table of claims is full.
  bool claim(const MemoryObject& object, std::uint64_t offset, std::uint64_t size) {
    constexpr std::uint64_t most_probes = 64;
    const std::array part{object.device, object.inode, offset, size};
    const std::uint64_t key = checksum(std::as_bytes(std::span(part))) | 1;
    auto& claims = layout().claims;
    for (std::uint64_t probe = 0; probe < most_probes; ++probe) {
      std::uint64_t found = 0;
      if (claims[((key >> 1) + probe) % claims.size()].compare_exchange_strong(found, key)) {
        return true;
      }
      if (found == key) {
        return false;
      }
    }
    return true;
  }

 private:
  struct Layout {
    std::atomic<std::uint32_t> stage;
    std::atomic<std::uint32_t> checkpoint;
    std::atomic<std::uint32_t> is_committed;
    std::array<std::atomic<std::uint64_t>, 1 << 18> claims;
  };

  Layout& layout() const { return *reinterpret_cast<Layout*>(mapping_.data()); }

  os::Mapping mapping_;
  int socket_;
  pid_t agent_;
};

}  // namespace ductile::image
