#pragma once

#include "mpi/request/request.hpp"

namespace ductile::mpi {

/// The request of an operation that was over by the time that its call returned. It can no longer be
/// cancelled.
class FinishedRequest final : public Request {
 public:
  using Request::Request;

  void launch() override {}
  bool is_complete() const override { return true; }
  void cancel() override {}
};

}  // namespace ductile::mpi
