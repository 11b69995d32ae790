#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/ids.hpp"

namespace ductile::mpi {

/// Which epochs a member of a window has open. Each function fails with MPI_ERR_RMA_SYNC, and changes
/// nothing, if the standard forbids its step.
class Epochs {
 public:
  /// Why the member may access a target.
  enum class Permit : std::uint8_t { none, started, locked, locked_without_check };

  explicit Epochs(Rank size) : permits_(size) {}

  void note_access(Rank target);
  /// Whether an access is allowed, and there is nothing to note about it.
  bool is_accessing(Rank target) const { return permits_[target] != Permit::none || fence_ == Fence::used; }

  bool is_locked(Rank target) const { return permits_[target] >= Permit::locked; }

  void require_locked(Rank target) const {
    if (!is_locked(target)) [[unlikely]] {
      fail_not_locked(target);
    }
  }

  void require_passive() const;
  /// No epoch is open, other than between fences.
  void require_closed() const;

  void fence(bool opens_epoch);

  /// The target may be MPI_PROC_NULL. Unlocking says whether there is a lock to release.
  void lock(Rank target, bool is_checked);
  bool unlock(Rank target);
  void lock_all(bool is_checked);
  bool unlock_all();

  void start(std::vector<Rank> targets);
  std::vector<Rank> complete();

  void post(Count origins);
  Count posted_origins() const;
  void end_exposure() { posted_origins_.reset(); }

 private:
  /// A fence opens an epoch only if an access follows it.
  enum class Fence : std::uint8_t { none, passed, used };

  [[noreturn, gnu::cold]] static void fail_not_locked(Rank target);
  void require_no_wider_access_epoch() const;
  void require_no_locks() const;

  std::vector<Permit> permits_;
  Fence fence_ = Fence::none;
  Count locks_ = 0;
  Count null_locks_ = 0;
  bool has_locked_all_ = false;
  std::optional<std::vector<Rank>> started_;
  std::optional<Count> posted_origins_;
};

}  // namespace ductile::mpi
