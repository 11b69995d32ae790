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
  Uplink(EventLoop& loop, SecureChannel& channel)
      : channel_(channel),
        flush_timer_(loop, [this] { is_due_ = true; }),
        pipes_(loop, [this](ProcessId process, Stream stream) {
          return std::make_unique<RelayedFeed>(*this, process, stream);
        }) {}

  void emit(control::Event event) {
    if (combiner_.empty()) {
      flush_timer_.start(control::Combiner::longest_wait);
    }
    combiner_.add(std::move(event));
  }

  void report(AgentReport report) {
    pending_.reports.push_back(std::move(report));
    is_due_ = true;
  }

  void expect_copy() { combiner_.expect_copy(); }

  RankPipes& pipes() { return pipes_; }

  void note_output_taken(Bytes size) {
    unacknowledged_ -= std::min(size, unacknowledged_);
    if (size > 0) {
      pipes_.resume();
    }
  }

  /// Whether it is time to `flush`. `processes` is how many run on this host.
  bool is_due(std::size_t processes) const { return is_due_ || combiner_.is_due(processes); }

  void flush() {
    is_due_ = false;
    pending_.events = combiner_.take();
    if (!pending_.events.empty() || !pending_.reports.empty() || !pending_.output.empty()) {
      channel_.send(wire::encode(std::exchange(pending_, {})));
    }
  }

 private:
  /// Relays one output stream of a rank to mpiexec. A stream that stays empty sends nothing.
  class RelayedFeed final : public Feed {
   public:
    RelayedFeed(Uplink& uplink, ProcessId process, Stream stream)
        : uplink_(uplink), id_(++uplink.feeds_), process_(process), stream_(stream) {}
    ~RelayedFeed() override { pass_on({}, OutputChunk::Then::end); }

    void take(std::string_view text) override { pass_on(text, OutputChunk::Then::more); }
    void flush() override { pass_on({}, OutputChunk::Then::flush); }
    bool is_backed_up() const override { return uplink_.unacknowledged_ > max_unacknowledged_output; }

   private:
    void pass_on(std::string_view text, OutputChunk::Then then) {
      has_printed_ = has_printed_ || !text.empty();
      if (has_printed_) {
        uplink_.add({id_, process_, stream_, std::string(text), then});
      }
    }

    Uplink& uplink_;
    std::uint64_t id_;
    ProcessId process_;
    Stream stream_;
    bool has_printed_ = false;
  };

  void add(OutputChunk chunk) {
    unacknowledged_ += chunk.text.size();
    pending_.output.push_back(std::move(chunk));
    is_due_ = true;
  }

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
