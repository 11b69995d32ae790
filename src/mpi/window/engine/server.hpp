#pragma once

#include <deque>

#include "messaging/active_message.hpp"
#include "mpi/window/engine/peer_link.hpp"
#include "mpi/window/engine/transfer.hpp"

namespace ductile::mpi::rma {

/// Executes the commands that reach a member, within whichever call makes progress or on the service thread.
/// Callers have access to the endpoint.
class Server final : messaging::ActiveMessageHandler, messaging::ProgressTimer {
 public:
  Server(const WindowGroup& group, const ExposedMemory& own, PeerLinks& links, StepBuffers& buffers);

  using ActiveMessageHandler::open;
  /// The server takes no more commands, and is closed soon after.
  void close();
  bool is_closed() const { return is_complete(); }

  /// The origins that have completed their epochs, and that no MPI_Win_wait has counted yet.
  Count completions = 0;

 private:
  bool try_handle(Rank sender, std::span<const std::byte> payload) override;
  bool has_pending_operation() const override { return !bulk_.is_complete(); }
  void on_timer() override;

  /// These do nothing, and return false, if another has the guard.
  bool try_execute(const RmaCommand& command, PeerLink& sender);
  bool try_move_data(const RmaCommand& command, PeerLink& origin);
  bool try_change_lock(const RmaCommand& command, Rank origin);
  /// The caller of these two holds the guard.
  bool try_jump_queue(Rank origin);
  void admit_overflow(std::vector<Rank>& grantees);
  void refuse(const RmaCommand& command, PeerLink& origin);
  void receive_bulk(Rank origin, const datatype::Buffer& room);

  const WindowGroup& group_;
  const collective::Team& team_;
  messaging::Endpoint& endpoint_;
  const ExposedMemory& own_;
  PeerLinks& links_;
  StepBuffers& buffers_;
  messaging::Receive bulk_;
  /// The requests for the lock that its own queue has no room for.
  std::deque<std::pair<Rank, LockMode>> overflow_;
  alignas(RmaCommand) std::array<std::byte, command_limit> inbox_;
};

/// Tells a rank that it has the lock of `target`.
inline void send_grant(PeerLink& grantee, Rank target) {
  grantee.send_command({.opcode = Opcode::granted, .offset = target});
}

}  // namespace ductile::mpi::rma
