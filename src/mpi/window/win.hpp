#pragma once

#include "mpi/comm/comm.hpp"
#include "mpi/window/engine/engine.hpp"
#include "mpi/window/epochs.hpp"
#include "mpi/window/hints.hpp"
#include "mpi/window/memory.hpp"

namespace ductile::mpi {

/// One rank's handle on a window.
class Win final : public ErrorScope {
 public:
  /// `comm` is the window's own, and has no handle.
  Win(Ref<Comm> comm, int flavor, WinMemory memory);

  Comm& comm() const { return *comm_; }
  int flavor() const { return flavor_; }
  /// Null unless it is dynamic.
  rma::AttachedMemory* attached() const { return memory_.attached.get(); }
  const rma::Target& own() const { return engine_.target(comm_->rank()); }

  rma::Engine& engine() { return engine_; }
  const rma::Engine& engine() const { return engine_; }
  messaging::Endpoint& endpoint() const { return engine_.endpoint(); }
  /// The endpoint's lock guards them.
  Epochs& epochs() { return epochs_; }

  /// Says whether the argument of that name is one of its ranks, or else MPI_PROC_NULL. Otherwise it fails.
  bool is_real_rank(Rank rank, const char* argument) const {
    if (engine_.has_rank(rank)) [[likely]] {
      return true;
    }
    require_null_rank(rank, argument);
    return false;
  }

  /// What MPI_Win_get_attr gives for a predefined keyval of windows.
  std::optional<void*> predefined_attribute(int keyval);
  Attributes& attributes() { return attributes_; }
  WinHints& hints() { return hints_; }
  ObjectName& name() { return name_; }

 private:
  /// In the numbers of the program's ABI.
  struct PredefinedAttributes {
    std::intptr_t size;
    int unit;
    int flavor;
    int model;
  };

  void require_null_rank(Rank rank, const char* argument) const;

  Ref<Comm> comm_;
  int flavor_;
  WinMemory memory_;
  Epochs epochs_;
  rma::Engine engine_;
  PredefinedAttributes predefined_;
  Attributes attributes_;
  WinHints hints_;
  ObjectName name_;
};

}  // namespace ductile::mpi
