#pragma once

#include "mpi/window/engine/peer_link.hpp"
#include "mpi/window/engine/transfer.hpp"

namespace ductile::mpi::rma {

/// Executes the commands that reach a member, within whichever call makes progress or on the service thread.
/// Callers have access to the endpoint.
class Server final : messaging::Task, messaging::ProgressTimer {
 public:
  Server(const WindowGroup& group, const ExposedMemory& own, PeerLinks& links, StepBuffers& buffers);

  void open();
  /// It takes no more commands, and is idle soon after.
  void close();
  bool is_idle() const { return command_.is_complete() && bulk_.is_complete(); }
  /// It must be idle.
  void withdraw();

  /// The origins that have completed their epochs, and that no MPI_Win_wait has counted yet.
  Count completions = 0;

 private:
  bool advance() override;
  void on_timer() override { advance(); }

  RmaCommand decode() const;
  /// These do nothing, and return false, if another has the guard.
  bool try_execute(const RmaCommand& command);
  bool try_move_data(const RmaCommand& command, PeerLink& origin);
  bool try_change_lock(const RmaCommand& command);
  void refuse(const RmaCommand& command, PeerLink& origin);
  void receive_bulk(Rank origin, const datatype::Buffer& room);

  const WindowGroup& group_;
  const collective::Team& team_;
  messaging::Endpoint& endpoint_;
  const ExposedMemory& own_;
  PeerLinks& links_;
  StepBuffers& buffers_;
  bool is_open_ = false;
  messaging::Receive command_;
  messaging::Receive bulk_;
  alignas(RmaCommand) std::array<std::byte, command_limit> inbox_;
};

/// Tells a rank that it has the lock of `target`.
inline void send_grant(PeerLink& grantee, Rank target) {
  grantee.send_command({.opcode = Opcode::granted, .offset = target});
}

}  // namespace ductile::mpi::rma
