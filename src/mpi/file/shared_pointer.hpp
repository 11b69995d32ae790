#pragma once

#include "messaging/active_message.hpp"
#include "mpi/comm/comm.hpp"

namespace ductile::mpi::io {

/// A file's shared pointer, in etypes. Rank 0 keeps it in its memory and answers the others, also while it
/// computes. So it needs no lock and no second file, and a checkpoint saves it like any other state.
///
/// Callers hold no Access.
class SharedPointer : Pinned {
 public:
  explicit SharedPointer(Comm& comm) : comm_(comm), server_(comm) {}

  /// From `open` on, it must not be destroyed until `close` is over or the endpoint has failed.
  void open();
  void close();

  /// Moves the pointer, and returns where it was.
  Count advance(Count etypes);
  /// The same as a collective, in the order of the ranks and after all their earlier calls.
  Count advance_together(Count etypes);
  /// A collective for ranks that have just synchronised. Rank 0's value counts.
  void set(Count etypes);

 private:
  /// Holds the pointer at rank 0. Each active message of another rank moves it, and is answered with where it
  /// was. Callers have access to the endpoint.
  class Server final : public messaging::ActiveMessageHandler {
   public:
    explicit Server(Comm& comm);
    Count move_by(Count etypes);

    Count position = 0;

   private:
    bool try_handle(Rank sender, std::span<const std::byte> payload) override;
    bool has_pending_operation() const override { return !answer_.is_complete(); }

    Comm& comm_;
    Count requested_etypes_ = 0;
    Count answered_position_ = 0;
    messaging::Send answer_;
  };

  Count ask_owner(Count etypes);

  Comm& comm_;
  Server server_;
};

}  // namespace ductile::mpi::io
