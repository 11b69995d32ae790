#pragma once

#include <atomic>
#include <cstdint>

#include "image/format.hpp"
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
  /// no stage will be announced any more, and a wait ends with `over`.
  explicit SharedCheckpointState(const os::Descriptor& file, int socket = -1);

  std::uint64_t address() const { return reinterpret_cast<std::uint64_t>(mapping_.data()); }

  Stage stage() const { return Stage{layout().stage.load()}; }

  void announce(Stage stage);

  /// Sleeps while the stage is `present`, and returns the next.
  Stage wait_beyond(Stage present) const;

  /// The number that the checkpoint gets if it is committed. The agent sets it before anyone else looks.
  std::uint32_t checkpoint() const { return layout().checkpoint; }
  void set_checkpoint(std::uint32_t checkpoint) { layout().checkpoint = checkpoint; }

  /// Whether the checkpoint was committed. The answer is final once the stage is `over`.
  bool is_committed() const { return layout().is_committed != 0; }
  void note_commit() { layout().is_committed = 1; }

  /// Whether the caller is to save this part of an object. The answer is true for exactly one caller, or for
  /// several if the table of claims is full.
  bool claim(const MemoryObject& object, std::uint64_t offset, std::uint64_t size);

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
};

}  // namespace ductile::image
