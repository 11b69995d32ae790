#pragma once

#include <memory>

#include "messaging/unexpected_message.hpp"
#include "mpi/comm/comm.hpp"

namespace ductile::mpi {

/// A message that a matching probe has taken, and that only MPI_Mrecv can receive.
class Message final : public Object {
 public:
  Message(Comm& on, std::unique_ptr<messaging::UnexpectedMessage> taken)
      : Object(Kind::message), comm(&on), message(std::move(taken)) {}

  ErrorScope* error_scope() override { return comm.get(); }

  const Ref<Comm> comm;
  std::unique_ptr<messaging::UnexpectedMessage> message;
};

}  // namespace ductile::mpi
