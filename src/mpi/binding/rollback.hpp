#pragma once

namespace ductile::mpi {

/// What ordinary calls must know of MPIX_Reinit, which is built on top of them. mpi/reinit/recovery.hpp
/// implements it. Any thread may use it.
class Rollback {
 public:
  /// True from the call of MPIX_Reinit until it returns.
  virtual bool is_in_region() const = 0;
  /// Whether a process has failed, and this one has not rolled back yet.
  virtual bool has_failure() const = 0;
  /// For a call that has failed, and has nothing left to clean up. If a rollback is due, it does not return.
  virtual void roll_back_if_due() = 0;

 protected:
  ~Rollback() = default;
};

inline Rollback* the_rollback = nullptr;

}  // namespace ductile::mpi
