#pragma once

#include <functional>

#include "launcher/agent/stand_in_messages.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

struct PassedDescriptor {
  os::Descriptor file;
  bool is_kept = true;
};

/// The rank of a task, as its stand-in sees it.
class TaskRank {
 public:
  /// It is called from the event loop.
  using Ended = std::function<void(const RankEnded&)>;

  virtual ~TaskRank() = default;

  /// `passed` has the descriptors of PassDescriptor, by number. Fails if the rank cannot be started.
  virtual RankStarted start(const StartRank& order, std::map<int, PassedDescriptor> passed) = 0;
  /// The stand-in has collected one of its children.
  virtual void note_end(const RankEnded& /*child*/) {}
  virtual void end_soon() {}
  /// Returns when the rank and its descendants have ended.
  virtual void clear() = 0;
  virtual TaskState state() const = 0;
  /// The job has ended with this status, and the stand-in is about to.
  virtual void finish(int /*status*/) {}
};

}  // namespace ductile::launcher
