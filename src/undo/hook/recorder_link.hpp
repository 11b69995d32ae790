#pragma once

#include "undo/hook/kernel.hpp"
#include "undo/protocol.hpp"

namespace ductile::undo::hook {

/// Keeps a checkpoint from falling between a thread's look at the log and its change. The table may be used
/// only while a ChangeScope lives. The thread must not wait meanwhile for anything that the program has to
/// do.
class ChangeScope {
 public:
  ChangeScope();
  ChangeScope(const ChangeScope&) = delete;
  ChangeScope& operator=(const ChangeScope&) = delete;
  ~ChangeScope();

  /// The table's generation, or 0 if nothing is logged.
  std::uint32_t generation() const { return generation_; }
  HookTable& table() const { return *table_; }

  /// Asks the recorder, unless nothing is logged. `first` and `second` are descriptors to send along.
  Reply ask(const Request& request, int first = -1, int second = -1) const;
  /// Marks the log as incomplete, for a change that cannot be described to the recorder.
  void note_missed_change() const;

  /// Makes the call that changes a file, once the host's lease allows it.
  long carry_out(const Call& call) const {
    wait_for_lease();
    return enter_kernel(call);
  }

 private:
  void wait_for_lease() const;

  HookTable* table_;
  std::uint32_t generation_;
  mutable bool has_asked_ = false;
};

/// What the hook keeps while the table is unmapped. `recorder` is empty unless a recorder has answered.
struct RecorderInfo {
  std::array<char, 108> recorder;
  decltype(HookTable::audit_module) audit_module;
  decltype(HookTable::roots) roots;
};
const RecorderInfo& recorder_info();

bool attach_to_recorder(const char* recorder);
void detach_from_recorder();
unsigned count_kept_links(int descriptor);
bool defer_signal(int signal);

}  // namespace ductile::undo::hook
