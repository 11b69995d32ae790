#pragma once

#include <array>

namespace ductile::runtime {

/// Something that has happened to the job, for the tools in this process.
struct JobEvent {
  /// Each kind's comment says what `values` holds. mpi/tools/event_types.cpp describes them to tools.
  enum class Kind {
    /// The ordinal of the process that has failed, or -1 if it is another job's.
    failure,
    /// The epoch that begins.
    rollback,
    /// The number of processes before, and after.
    resize,
    /// The number of the checkpoint that has been committed.
    checkpoint,
    /// The number of the checkpoint that this process has come back from.
    restart,
  };

  Kind kind;
  std::array<int, 2> values{};
};

class JobEventListener {
 public:
  /// It may be called on any thread, whatever locks that holds. It waits for nothing and runs none of the
  /// program's code.
  virtual void on_event(const JobEvent& news) = 0;

 protected:
  ~JobEventListener() = default;
};

}  // namespace ductile::runtime
