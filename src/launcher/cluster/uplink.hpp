#pragma once

#include <memory>

#include "control/routing/combiner.hpp"
#include "launcher/cluster/messages.hpp"
#include "launcher/network/secure_channel.hpp"
#include "launcher/output/rank_pipes.hpp"

namespace ductile::launcher {

/// Collects a remote agent's events, reports and output for mpiexec, and sends them in few messages.
class Uplink : Pinned {
 public:
  Uplink(EventLoop& loop, SecureChannel& channel);

  void emit(control::Event event);
  void report(AgentReport report);
  void expect_copy() { combiner_.expect_copy(); }

  RankPipes& pipes() { return pipes_; }
  void note_output_taken(Bytes size);

  /// Whether it is time to `flush`. `processes` is how many run on this host.
  bool is_due(std::size_t processes) const { return is_due_ || combiner_.is_due(processes); }
  void flush();

 private:
  class RelayedFeed;

  void add(OutputChunk chunk);

  SecureChannel& channel_;
  control::Combiner combiner_;
  FromAgent pending_;
  bool is_due_ = false;
  Timer flush_timer_;
  Bytes unacknowledged_ = 0;
  std::uint64_t feeds_ = 0;
  RankPipes pipes_;
};

}  // namespace ductile::launcher
