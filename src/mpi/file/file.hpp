#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "messaging/wait.hpp"
#include "mpi/comm/comm.hpp"
#include "mpi/file/access_mode.hpp"
#include "mpi/file/hints.hpp"
#include "mpi/file/shared_pointer.hpp"
#include "mpi/file/view.hpp"
#include "mpi/job/hosts.hpp"

namespace ductile::mpi {

/// One rank's handle on an open file. All that it keeps between calls is logical state and one ordinary
/// descriptor.
class File final : public ErrorScope {
 public:
  /// A split collective between its two calls. The first has done the work.
  struct Split {
    /// The name that the two calls share.
    std::string_view call;
    Status status;
  };

  File(Ref<Comm> own_comm, std::string given_name, io::AccessMode access_mode)
      : ErrorScope(Kind::file, the_null_file->errhandler()),
        comm(std::move(own_comm)),
        name(std::move(given_name)),
        mode(access_mode),
        shared_pointer(*comm),
        hints(io::Hints::defaults(comm->size())) {
    Datatype& byte = resolve(HandleOf<Datatype>{constant::byte}, "etype");
    view = make_ref<const io::View>(0, byte, byte, representation_named("native"), true);
  }

  /// Whether a write may rewrite the gaps between its runs. Then every write holds a lock, at every rank.
  /// A checkpoint may come within a write and spread the ranks over hosts, so locks that hold only within one
  /// host are never enough.
  bool sieves_writes() const {
    return has_short_runs && has_no_other_writer() && can_lock && !has_local_locks && can_read_gaps;
  }

  void require_locks_for_atomic_mode() const {
    if (!can_lock || (has_local_locks && !are_on_one_host(comm->peers()))) {
      fail(ErrorClass::unsupported_operation,
           "atomic mode needs locks, and the file system of '{}' has none{}", name,
           can_lock ? " that hold between hosts" : "");
    }
  }

  /// Whether ranks on other hosts may have stale copies of its pages, and may write those back whole.
  bool has_incoherent_caches() const { return is_cached_by_host && can_lock && job_spans_hosts(); }

  bool locks_writes() const { return sieves_writes() || has_incoherent_caches(); }
  /// Has this host forget what it has cached, if other hosts may have changed that.
  void refresh() {
    if (has_incoherent_caches()) {
      // Any lock will do, and one on a byte that nobody writes never waits.
      constexpr Displacement byte = Displacement{1} << 60;
      while_locked({byte, byte + 1}, storage.is_readable() ? io::Direction::read : io::Direction::write,
                   [] {});
    }
  }

  /// A writable file is refreshed before each read: an aggregator on another host may have written this
  /// rank's data, and may read what this rank has written.
  void refresh_for_reading() {
    if (!mode.has(&FileModes::read_only)) {
      refresh();
    }
  }

  /// Runs `work` with the extent locked against all other ranks and threads.
  // The kernel's lock does not exclude other threads that share this descriptor, and a checkpoint cannot save
  // it. Holding access to the endpoint solves both, since a checkpoint waits for that. But the program's
  // conversion functions must not run under access, so with a registered representation a mutex is taken
  // instead.
  void while_locked(io::Extent extent, io::Direction direction, FunctionRef<void()> work) {
    std::unique_lock converting(conversion_mutex_, std::defer_lock);
    std::optional<messaging::Access> access;
    if (is_atomic && view->representation().kind == Representation::Kind::registered) {
      converting.lock();
    } else {
      access.emplace(comm->endpoint());
    }
    const io::FileStorage::Lock lock(storage, extent, direction);
    work();
  }

  /// Waits for the nonblocking collectives that are under way.
  void settle() {
    if (collectives_under_way != 0) {
      messaging::wait_until(comm->endpoint(), [&] { return collectives_under_way == 0; });
    }
  }

  /// A duplicate, which the program never sees.
  const Ref<Comm> comm;
  const std::string name;
  const io::AccessMode mode;
  io::FileStorage storage;
  /// What closing deletes, whatever the working directory is by then. It is empty if the file stays.
  std::string path_to_delete;
  io::SharedPointer shared_pointer;
  /// The individual pointer, in etypes.
  std::atomic<Count> pointer{0};
  std::atomic<int> collectives_under_way{0};

  // Only collective calls change the rest.
  Ref<const io::View> view;
  std::optional<Split> split;

  // These are the same at all ranks.
  io::Hints hints;
  bool is_atomic = false;
  bool can_lock = false;
  bool has_local_locks = false;
  bool can_read_gaps = false;
  bool is_cached_by_host = false;
  /// Whether the view of any rank has runs that are worth sieving.
  bool has_short_runs = false;

 private:
  /// Whether the user has promised that nothing else writes the file. Another handle or program takes no
  /// lock, and a rewritten gap would undo its write.
  bool has_no_other_writer() const {
    return hints.write_sieving == io::WriteSieving::enable ||
           (hints.write_sieving == io::WriteSieving::automatic && mode.has(&FileModes::unique_open));
  }

  std::mutex conversion_mutex_;
};

}  // namespace ductile::mpi
