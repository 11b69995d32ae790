#include "mpi/file/file.hpp"

#include "messaging/wait.hpp"
#include "mpi/job/hosts.hpp"

namespace ductile::mpi {

File::File(Ref<Comm> own_comm, std::string given_name, io::AccessMode access_mode)
    : ErrorScope(Kind::file, the_null_file->errhandler()),
      comm(std::move(own_comm)),
      name(std::move(given_name)),
      mode(access_mode),
      shared_pointer(*comm),
      hints(io::Hints::defaults(comm->size())) {
  Datatype& byte = resolve(HandleOf<Datatype>{constant::byte}, "etype");
  view = make_ref<const io::View>(0, byte, byte, representation_named("native"), true);
}

// The kernel's lock does not exclude other threads that share this descriptor, and a checkpoint cannot save
// it. Holding access to the endpoint solves both, since a checkpoint waits for that. But the program's
// conversion functions must not run under access, so those get a mutex.
void File::while_locked(io::Extent extent, io::Direction direction, FunctionRef<void()> work) {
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

bool File::has_incoherent_caches() const {
  return is_cached_by_host && can_lock && comm->size() > 1 && job_spans_hosts();
}

void File::refresh() {
  if (has_incoherent_caches()) {
    while_locked({0, 1}, storage.is_readable() ? io::Direction::read : io::Direction::write, [] {});
  }
}

void File::settle() {
  if (collectives_under_way != 0) {
    messaging::wait_until(comm->endpoint(), [&] { return collectives_under_way == 0; });
  }
}

}  // namespace ductile::mpi
