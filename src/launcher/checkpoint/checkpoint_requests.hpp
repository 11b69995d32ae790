#pragma once

#include <set>

#include "launcher/checkpoint/job_storage.hpp"

namespace ductile::launcher {

/// Holds the requests for checkpoints and evacuations that come from outside the ranks, until the hosts have
/// stored the checkpoint before, and have prepared the next. All that happens while the job runs.
///
/// An evacuation stops the job until its checkpoint is durable and the processes are restored. So if much
/// memory has changed, ordinary checkpoints come first, which the new hosts read in advance.
class CheckpointRequests : Pinned {
 public:
  /// `is_storing` says whether a captured checkpoint has yet to be committed.
  CheckpointRequests(const JobParts& job, const JobStorage& storage, std::function<bool()> is_storing)
      : job_(job), storage_(storage), is_storing_(std::move(is_storing)) {}

  /// Passes the event on to the controller, now or later.
  void take(control::Event event);
  /// Call it when a checkpoint has ended in any way.
  void review() { review_.start(0); }
  void hear(HostId host, const HostPrepared& news);
  void on_host_ended(HostId host) { hear(host, {serial_}); }
  /// The checkpoint that an evacuation has asked for beforehand has been committed, or has failed.
  void note_checkpoint_before_evacuation(bool is_committed);
  /// The job returns to a checkpoint, and its clients are going to ask again.
  void forget();

  CaptureBase base_for(HostId host) const;

 private:
  struct Evacuation {
    control::EvacuationAsked request;
    int checkpoints = 0;
    Bytes last_change = std::numeric_limits<Bytes>::max();
    bool is_being_saved = false;
  };

  static Bytes read_most_memory();
  void pass_on_if_due();
  void pass_on();
  void on_all_prepared();
  bool is_worth_saving_first() const;

  JobParts job_;
  const JobStorage& storage_;
  std::function<bool()> is_storing_;
  Bytes most_memory_ = read_most_memory();

  std::vector<control::CheckpointAsked> held_;
  std::optional<Evacuation> evacuation_;
  Timer review_{job_.loop, [this] { pass_on_if_due(); }};

  // The preparation under way.
  std::uint32_t serial_ = 0;
  std::set<HostId> unprepared_;
  Bytes changed_ = 0;
  /// Ends the wait for the hosts' preparation, so that a stalled host cannot hold the request up for ever.
  Timer preparation_end_{job_.loop, [this] { on_all_prepared(); }};
};

}  // namespace ductile::launcher
