#include "mpi/file/manipulation.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/error_of.hpp"
#include "mpi/binding/abi_profile.hpp"
#include "mpi/comm/collective_call.hpp"
#include "mpi/errors/handler_calls.hpp"
#include "mpi/file/common_outcome.hpp"
#include "os/random.hpp"

namespace ductile::mpi {
namespace {

using io::succeed_or_fail_together;

/// Programs written for other libraries put the kind of file system before the path.
std::string path_of(std::string_view name) {
  for (const std::string_view prefix : {"ufs:", "nfs:", "lustre:", "gpfs:"}) {
    if (name.starts_with(prefix)) {
      return std::string(name.substr(prefix.size()));
    }
  }
  return std::string(name);
}

std::string absolute(const std::string& path) {
  const std::unique_ptr<char, decltype(&std::free)> directory(::getcwd(nullptr, 0), std::free);
  return path.starts_with('/') || !directory ? path : fmt::format("{}/{}", directory.get(), path);
}

/// Rank 0 opens the file before the others, since only one rank can create it exclusively.
void open_storage(File& file, mode_t permissions) {
  const std::string path = path_of(file.name);
  const bool is_first = file.comm->rank() == 0;
  const bool has_peers = file.comm->size() > 1 && !file.mode.has(&FileModes::read_only);
  Count size = 0;
  Count lacks_locks = 0;
  Count has_local_locks = 0;
  Count is_unreadable = 0;
  Count is_cached_by_host = 0;
  // The byte that rank 0 has locked as a trial, or 0.
  Count trial = 0;
  const auto open = [&] {
    file.storage = io::FileStorage(path, file.mode.flags(is_first), permissions);
    size = file.storage.size();
    lacks_locks = file.storage.can_lock() ? 0 : 1;
    is_unreadable = file.storage.is_readable() ? 0 : 1;
    is_cached_by_host = file.storage.is_cached_by_host() ? 1 : 0;
    if (!is_first) {
      has_local_locks = trial != 0 && !file.storage.sees_lock_on(trial) ? 1 : 0;
    } else if (has_peers) {
      // The job may spread to other hosts later, when no trial is made, so the mount's options count too.
      has_local_locks = file.storage.lock_reach() != os::LockReach::all_hosts ? 1 : 0;
      const auto byte = static_cast<Count>(os::random_number() >> 3 | std::uint64_t{1} << 61);
      trial = job_spans_hosts() && file.storage.try_set_trial_lock(byte, true) ? byte : 0;
    }
  };
  succeed_or_fail_together(*file.comm, is_first ? error_of(open) : std::nullopt, {{trial}});
  const std::optional<Error> error = is_first ? std::nullopt : error_of(open);
  succeed_or_fail_together(*file.comm, error,
                           {{size}, {lacks_locks}, {has_local_locks}, {is_unreadable}, {is_cached_by_host}});
  if (is_first && trial != 0) {
    file.storage.try_set_trial_lock(trial, false);
  }
  file.is_cached_by_host = is_cached_by_host != 0;
  file.can_lock = lacks_locks == 0;
  file.has_local_locks = has_local_locks != 0;
  file.can_read_gaps = is_unreadable == 0;
  if (file.mode.has(&FileModes::delete_on_close)) {
    file.path_to_delete = absolute(path);
  }
  if (file.mode.has(&FileModes::append)) {
    file.pointer = size;
    file.shared_pointer.set(size);
  }
}

void close_together(File& file) {
  file.settle();
  succeed_or_fail_together(*file.comm, error_of([&] { file.storage.close(); }));
  if (!file.path_to_delete.empty()) {
    succeed_or_fail_together(*file.comm, file.comm->rank() == 0
                                             ? error_of([&] { io::remove_file(file.path_to_delete); })
                                             : std::nullopt);
  }
}

/// Carries out MPI_MODE_DELETE_ON_CLOSE when the ranks cannot close together. Any of them may have died, so
/// each tries.
void delete_if_asked(const File& file) {
  if (!file.path_to_delete.empty()) {
    ::unlink(file.path_to_delete.c_str());
  }
}

/// One rank changes the size, after all have finished with the old size and before any goes on.
void change_size(File& file, Count size, void (io::FileStorage::*change)(Displacement) const) {
  file.settle();
  const std::optional<Error> refusal = error_of([&] {
    if (size < 0) {
      fail(ErrorClass::arg, "size is {}, and must not be negative", size);
    }
    file.mode.require(io::Direction::write);
    file.mode.require_random_access();
  });
  succeed_or_fail_together(*file.comm, refusal, {{size, "size"}});
  // Where the file system cannot allocate, glibc reads and writes a byte of each block through the cache.
  const auto change_for_all = [&] {
    file.refresh();
    (file.storage.*change)(size);
    file.refresh();
  };
  succeed_or_fail_together(*file.comm, file.comm->rank() == 0 ? error_of(change_for_all) : std::nullopt);
  file.refresh();
}

ErrorScope& file_or_default(HandleOf<File> file) {
  return file.is_null() ? *the_null_file : resolve(file, "file");
}

}  // namespace

void file_open(Comm& comm, std::string_view name, int amode, const Info* info, HandleOf<File>& handle) {
  require_intra(comm, "comm");
  const ContextId context = comm.next_child_context();
  const auto file =
      make_ref<File>(comm.make_child(context, comm.team().local), std::string(name), io::AccessMode(amode));
  Count bits = amode;
  succeed_or_fail_together(*file->comm, error_of([&] { file->mode.check(); }), {{bits, "amode"}});
  file->hints = file->hints.updated(*file->comm, info);
  open_storage(*file, io::permissions_in(info));
  file->shared_pointer.open();
  handle = publish(file);
}

void file_close(HandleOf<File>& handle) {
  const Ref file(&resolve(handle, "fh"));
  const CollectiveCall call(*file->comm);
  // The descriptor is gone even if closing fails, so the handle goes too.
  const std::optional<Error> error = error_of([&] { close_together(*file); });
  const std::optional<Error> later_error = error_of([&] { file->shared_pointer.close(); });
  if (error) {
    delete_if_asked(*file);
  }
  retire(handle, "fh");
  if (error || later_error) {
    throw ScopedError(error ? *error : *later_error, file);
  }
}

void abandon_files() {
  for (const Ref<Object>& object : the_objects->published(Kind::file)) {
    delete_if_asked(static_cast<File&>(*object));
    ObjectTable::retire(*object);
  }
}

void file_delete(std::string_view name, const Info* /*info*/) {
  io::remove_file(path_of(name));
}

void file_set_size(File& file, Count size) {
  change_size(file, size, &io::FileStorage::resize);
}

void file_preallocate(File& file, Count size) {
  change_size(file, size, &io::FileStorage::preallocate);
}

void file_get_size(const File& file, Count& size) {
  size = file.storage.size();
}

void file_get_group(const File& file, HandleOf<Group>& group) {
  group = publish_group(file.comm->team().local, file.comm->provenance());
}

void file_get_amode(const File& file, int& amode) {
  amode = file.mode.bits();
}

void file_set_info(File& file, const Info* info) {
  file.settle();
  file.hints = file.hints.updated(*file.comm, info);
}

void file_get_info(const File& file, HandleOf<Info>& info) {
  const auto used = make_ref<Info>(file.hints.entries());
  if (file.name.size() < the_abi->max_info_value) {
    used->set("filename", file.name);
  }
  info = publish(used);
}

void file_set_atomicity(File& file, bool is_atomic) {
  file.settle();
  Count flag = is_atomic ? 1 : 0;
  succeed_or_fail_together(*file.comm, std::nullopt, {{flag, "flag"}});
  if (is_atomic) {
    file.require_locks_for_atomic_mode();
  }
  file.is_atomic = is_atomic;
}

void file_get_atomicity(const File& file, bool& is_atomic) {
  is_atomic = file.is_atomic;
}

// Other ranks have written some of this one's data, so it is safe only once they have flushed too.
void file_sync(File& file) {
  file.settle();
  const bool may_have_written = !file.mode.has(&FileModes::read_only);
  succeed_or_fail_together(*file.comm,
                           may_have_written ? error_of([&] { file.storage.sync(); }) : std::nullopt);
  file.refresh();
}

void file_set_errhandler(HandleOf<File> file, Errhandler& errhandler) {
  set_errhandler(file_or_default(file), errhandler);
}

void file_get_errhandler(HandleOf<File> file, HandleOf<Errhandler>& errhandler) {
  get_errhandler(file_or_default(file), errhandler);
}

void file_call_errhandler(HandleOf<File> file, ErrorClass code) {
  call_errhandler(file_or_default(file), code);
}

}  // namespace ductile::mpi
