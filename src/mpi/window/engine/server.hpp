#pragma once

#include "mpi/window/engine/link.hpp"
#include "mpi/window/engine/transfer.hpp"

namespace ductile::mpi::rma {

/// Obeys the orders that reach a member, within whichever call makes progress or on the service thread.
/// Callers have access to the endpoint.
class Server final : messaging::Task, messaging::ProgressTimer {
 public:
  Server(const Circle& circle, const Segment& own, Links& links, Workspace& workspace);

  void open();
  /// It takes no more orders, and is idle soon after.
  void close();
  bool is_idle() const { return order_.is_complete() && bulk_.is_complete(); }
  /// It must be idle.
  void withdraw();

  /// The origins that have completed their epochs, and that no MPI_Win_wait has counted yet.
  Count completions = 0;

 private:
  bool advance() override;
  void on_timer() override { advance(); }

  Order decode() const;
  /// These do nothing, and return false, if another has the guard.
  bool try_obey(const Order& order);
  bool try_move_data(const Order& order, Link& origin);
  bool try_change_lock(const Order& order);
  void refuse(const Order& order, Link& origin);
  void receive_bulk(Rank origin, const datatype::Buffer& room);

  const Circle& circle_;
  const collective::Team& team_;
  messaging::Endpoint& endpoint_;
  const Segment& own_;
  Links& links_;
  Workspace& workspace_;
  bool is_open_ = false;
  messaging::Receive order_;
  messaging::Receive bulk_;
  alignas(Order) std::array<std::byte, order_limit> inbox_;
};

/// Tells a rank that it has the lock of `target`.
inline void send_grant(Link& heir, Rank target) {
  heir.send_order({.verb = Verb::granted, .offset = target});
}

}  // namespace ductile::mpi::rma
