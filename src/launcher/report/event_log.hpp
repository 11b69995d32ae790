#pragma once

#include <string>

#include "control/protocol/job_messages.hpp"
#include "os/clock.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// The file of --events: one JSON object on each line.
class EventLog {
 public:
  /// It writes nothing if `path` is empty, and fails if the file cannot be opened. It adds to an existing
  /// one.
  explicit EventLog(std::string path);

  /// It fails at most once, and then writes no more.
  void write(const std::string& job, const control::Record& record);

 private:
  std::string path_;
  os::Descriptor file_;
  os::Nanoseconds started_ = os::now();
};

}  // namespace ductile::launcher
