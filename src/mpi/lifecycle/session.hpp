#pragma once

#include "mpi/errors/errhandler.hpp"
#include "mpi/send_buffer/send_buffer.hpp"

namespace ductile::mpi {

class Session final : public ErrorScope {
 public:
  Session(Ref<Errhandler> errhandler, int thread_level)
      : ErrorScope(Kind::session, std::move(errhandler)), thread_level_(thread_level) {}

  int thread_level() const { return thread_level_; }
  SendBuffer& send_buffer() { return send_buffer_; }

 private:
  int thread_level_;
  SendBuffer send_buffer_;
};

}  // namespace ductile::mpi
