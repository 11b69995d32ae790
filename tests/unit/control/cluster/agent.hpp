#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <vector>

#include "agent/core.hpp"
#include "control/cluster/process.hpp"
#include "control/routing/combiner.hpp"
#include "control/routing/placement_memo.hpp"

namespace ductile::control::simulated {

class Launcher;

/// One host's file of a segment. Each byte holds the lease under which it was written.
struct Memory {
  Lease lease{};
  std::map<Bytes, Lease> bytes;

  bool has(const Piece& piece) const {
    return lease == piece.lease && bytes.contains(piece.position) && bytes.at(piece.position) == piece.lease;
  }
};

struct Order {
  Action action;
  /// For StorageOrder::Step::write.
  std::vector<SegmentId> segments;
};

struct FromAgent {
  std::vector<Event> events;
  std::optional<Attempt> saved;
};

/// One start of a host's agent: the production Core and Combiner, on a modelled host.
class Agent final : agent::Host {
 public:
  Agent(Launcher& launcher, HostId host);

  HostId host() const { return host_; }
  bool is_up() const { return is_up_; }
  const std::map<ProcessId, Process*>& processes() const { return processes_; }
  const std::map<SegmentId, std::shared_ptr<Memory>>& segments() const { return segments_; }

  /// Sends the orders from the launcher to this agent, as one message.
  void send(std::vector<Order> orders);
  void crash() { is_up_ = false; }

  // For its processes.
  Timeline& timeline() const;
  const Program& program() const;
  void connect(Incarnation who);
  void emit(Event event) { core_.on_event(std::move(event)); }
  void flush_if_due();
  void bury(const Process& process);
  void note_communicator(const Party& party) const;
  void note_arrival() const;
  /// The checkpoint attempt for which the processes must stay parked, if any.
  std::optional<Attempt> board() const { return board_; }
  bool is_writing() const { return is_writing_; }
  void save(Attempt attempt, const Image& image) const;
  void write(const Piece& piece);
  /// It returns false if the reader must ask again.
  bool try_to_read(const Piece& piece, std::optional<HostId> source) const;

 private:
  void send_to_controller(Event event) override;
  void send_to_core(HostId host, const agent::CoreMessage& message) override;
  bool has_image_of(ProcessId process) const override { return images_to_restore_.contains(process); }
  std::optional<Broken> start_process(const Start& order) override;
  void discard_process(Incarnation who) override;
  void send_to_ranks(std::span<const ProcessId> recipients, const ToRank& message) override;
  void nudge(ProcessId process) override { processes_.at(process)->poke(); }

  // The modelled program reads other hosts' memory directly, is asked for no status, and meets no other job.
  void fetch(Incarnation /*who*/, Ticket /*ticket*/, const Fetch& /*request*/) override { ADD_FAILURE(); }
  void on_all_statuses() override { ADD_FAILURE(); }
  bool try_to_pass_to_other_job(HostId /*sender_host*/, const Said& /*said*/) override { return false; }
  void answer_other_job(ProcessId /*process*/, const ToRank& /*message*/) override { ADD_FAILURE(); }
  void tell_other_jobs(const ToRank& /*message*/) override {}

  void carry_out(const Order& order);
  void copy(const Copy& order);
  void follow(const StorageOrder& order, const std::vector<SegmentId>& segments);
  void restore(const RestoreProcesses& order);
  void flush(std::optional<Attempt> saved = {});
  const std::shared_ptr<Memory>& open(SegmentId segment);
  /// Null if the source host cannot be reached, or does not have the segment.
  const Memory* find(SegmentId segment, std::optional<HostId> source) const;

  Launcher& launcher_;
  HostId host_;
  agent::Core core_;
  bool is_up_ = true;
  Timeline::Line downlink_;
  Timeline::Line uplink_;
  PlacementMemo sent_placement_;
  PlacementMemo received_placement_;
  /// For each other host, there and back.
  std::map<HostId, std::pair<Timeline::Line, Timeline::Line>> peers_;
  Combiner combiner_;
  std::uint64_t flushes_ = 0;
  /// Keeps ended processes too, since steps on the timeline may still refer to them.
  std::vector<std::unique_ptr<Process>> all_started_;
  std::map<ProcessId, Process*> processes_;
  std::map<SegmentId, std::shared_ptr<Memory>> segments_;
  std::optional<Attempt> board_;
  bool is_writing_ = false;
  std::map<ProcessId, Image> images_to_restore_;
};

}  // namespace ductile::control::simulated
