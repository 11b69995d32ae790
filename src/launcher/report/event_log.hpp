#pragma once

#include <string>

#include "control/protocol/job_messages.hpp"
#include "os/clock.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// Writes the file of --events: one JSON object on each line.
class EventLog {
 public:
  /// Opens the file for appending, or fails. With an empty `path` nothing is ever written.
  explicit EventLog(std::string path);

  /// After it has failed once, later calls write nothing.
  void write(const std::string& job, const control::Record& record);

 private:
  std::string path_;
  os::Descriptor file_;
  os::Nanoseconds started_ = os::now();
};

}  // namespace ductile::launcher
