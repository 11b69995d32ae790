#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/host.hpp"
#include "agent/note_relay.hpp"
#include "base/pinned.hpp"

namespace ductile::agent {

/// The logic of one host's agent, with no I/O. The core knows which processes run here and which of them may
/// be told what. It carries out the controller's orders about them, and sends each message of a rank on to
/// the controller, another host or another job.
class Core : Pinned {
 public:
  struct Settings {
    JobNumber job{};
    HostId host{};
    /// The oldest version of the link that a restored rank may speak.
    std::uint32_t oldest_link_version = control::link_version;
  };

  Core(Settings settings, Host& host);

  // Orders from mpiexec.

  void carry_out(const control::Start& order);
  void carry_out(const control::Discard& order);
  void carry_out(const control::Tell& order);
  void carry_out(const control::TellAll& order);
  void carry_out(const control::HostNetwork& order);
  void retire(control::Generation generation) { notes_.retire(generation); }
  void forget_host(HostId host) { notes_.forget(host); }
  /// Reports the failure. No further process of this batch of orders is started.
  void fail_batch(const control::Broken& failure);
  void end_batch();

  // Events from the host's processes.

  /// Why a process that has connected with this greeting is turned away, if it is.
  std::optional<std::string> find_objection(const control::Hello& hello);
  /// A process has connected, said something, disconnected or ended.
  void on_event(control::Event event);
  /// The process has ended, and may not connect any more.
  void dismiss(control::Incarnation who);

  void on_message(HostId sender_host, const CoreMessage& message);
  /// Gives the ranks the address at which other hosts reach this one. Only the first call counts, and returns
  /// true.
  bool try_to_set_address(const std::string& address);
  const std::string& address() const { return address_; }

  /// Asks each rank what it is doing.
  void ask_statuses();
  bool has_all_statuses() const { return unanswered_ == 0; }
  std::optional<control::Status> status_of(ProcessId process) const;

  /// Returns the notes that wait for processes which are not going to run here. Call it between batches.
  void review_notes() { notes_.review(); }
  bool has_notes_to_review() const { return notes_.needs_review(); }
  /// Forgets all processes, for a job that returns to a checkpoint.
  void clear();

  /// A process that waits for its Welcome would take any other message for a refusal.
  void deliver_if_welcomed(ProcessId process, const control::ToRank& message);

 private:
  struct Rank {
    /// Before its Welcome or Restored, a rank could not understand anything else.
    enum class Link : std::uint8_t { none, connected, welcomed };

    control::Incarnation who;
    bool is_restored = false;
    Link link = Link::none;
    /// A rank of an earlier link knows only the HostAddress.
    bool takes_network = true;
    bool owes_status = false;
    std::optional<control::Status> status;
  };

  bool has_link(ProcessId process, Rank::Link least) const;
  void deliver(std::span<const ProcessId> recipients, const control::ToRank& message);
  void deliver_network(ProcessId process);
  void nudge(ProcessId process);
  void note_status(Rank& rank, std::optional<control::Status> status);
  /// Deals with a message that the controller need not hear. Returns false for any other message.
  bool try_to_serve(const control::Said& said);
  bool try_to_pass_to_other_job(const control::Said& said);

  Settings settings_;
  Host& host_;
  std::map<ProcessId, Rank> ranks_;
  std::size_t unanswered_ = 0;
  NoteRelay notes_;
  std::string address_;
  std::optional<control::HostNetwork> network_;
  /// Processes that are started together are given up together.
  std::optional<control::Broken> batch_failure_;
};

/// Whether a rank of `own_job` means the message for another job. This is false for a Withdraw, which does
/// not say where its question has gone.
bool is_for_other_job(const control::FromRank& message, JobNumber own_job);

}  // namespace ductile::agent
