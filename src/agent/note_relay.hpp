#pragma once

#include <functional>
#include <map>

#include "agent/host.hpp"

namespace ductile::agent {

/// Relays notes between the transports of ranks on different hosts, without reading them. A note reaches its
/// process once that has attached in the note's generation. It is returned to its sender if the process has
/// ended or left that generation, or its host is gone. Only the notes that wait are kept, since senders
/// repeat theirs.
class NoteRelay {
 public:
  struct Handlers {
    std::function<void(ProcessId, const control::ToRank&)> tell;
    std::function<void(HostId, const CoreMessage&)> send;
  };

  explicit NoteRelay(Handlers handlers) : handlers_(std::move(handlers)) {}

  /// `send` takes a note from a rank of this host, and `receive` one from another agent.
  void send(const control::SendNote& request);
  void receive(HostId from, const control::TransportNote& note);

  void on_started(ProcessId process) { recipients_[process].is_running = true; }
  void on_attached(ProcessId process, control::Generation generation);
  void on_detached(ProcessId process);
  void on_ended(ProcessId process);
  /// Call this with each message for ranks. The relay learns from them which processes and generations the
  /// job has had.
  void overhear(const control::ToRank& message);
  void retire(control::Generation generation);
  /// The host is gone: notes that came from it are dropped, and those sent since it was last forgotten are
  /// returned.
  void forget(HostId host);

  /// Returns the notes that wait for processes which are not going to run here. Call it between batches of
  /// orders.
  void review();
  bool needs_review() const { return must_review_; }
  /// Forgets all, for a job that goes back to a checkpoint and so to earlier generations.
  void clear() { *this = NoteRelay(handlers_); }

 private:
  struct Received {
    HostId from{};
    control::TransportNote note;
  };

  struct Recipient {
    bool is_running = false;
    bool is_attached = false;
    /// The generation of the process's latest attachment.
    std::optional<control::Generation> generation;
    /// The notes that wait: for each pair of endpoints the latest note with bytes, and the latest empty one.
    std::map<std::tuple<Address, Address, bool>, Received> received;
  };

  /// Delivers or returns the note if the time has come, and says whether it can be forgotten.
  bool settle(const Recipient& recipient, const Received& received) const;
  void settle_all(Recipient& recipient) const;

  Handlers handlers_;
  std::map<ProcessId, Recipient> recipients_;
  /// A host that is gone may come back, so the latest notes go there too. Each time that this fails, the host
  /// is forgotten again.
  std::map<HostId, std::map<std::pair<Address, Address>, control::TransportNote>> sent_to_gone_;
  std::uint32_t arrivals_ = 0;
  control::Generation newest_{};
  control::Generation oldest_{};
  bool must_review_ = false;
};

}  // namespace ductile::agent
