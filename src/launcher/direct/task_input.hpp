#pragma once

#include <optional>
#include <string>

#include "launcher/agent/stand_in_messages.hpp"
#include "launcher/input/input_reader.hpp"
#include "os/pipe.hpp"

namespace ductile::launcher {

/// Passes a task's standard input to its rank through a pipe, so that a restored rank can go on at the byte
/// where it was. srun gives each task the job's input.
class TaskInput : Pinned {
 public:
  /// `is_short` is called if the input ends before a position that it was opened at.
  TaskInput(EventLoop& loop, Callback is_short);

  /// A descriptor for a new rank. Fails if the bytes from that position on are no longer kept.
  os::Descriptor open_at(InputPosition position);
  InputPosition position() const;

 private:
  InputPosition end_of_read() const { return first_kept_ + kept_.size(); }
  void take(const std::string& bytes);
  void fill_pipe();

  EventLoop& loop_;
  Callback is_short_;
  InputReader reader_;
  std::string kept_;
  InputPosition first_kept_ = 0;
  bool has_ended_ = false;
  /// The position of the next byte for the pipe.
  InputPosition passed_ = 0;
  os::Pipe pipe_;
  std::optional<DescriptorWatch> room_;
};

}  // namespace ductile::launcher
