#include "mpi/file/access_mode.hpp"

#include <fcntl.h>

#include <bit>

#include "base/error.hpp"

namespace ductile::mpi::io {

void AccessMode::check() const {
  const FileModes& modes = the_abi->file_modes;
  const int directions = modes.read_only | modes.read_write | modes.write_only;
  const int options = modes.append | modes.create | modes.delete_on_close | modes.exclusive |
                      modes.sequential | modes.unique_open;
  if ((bits_ & ~(directions | options)) != 0) {
    fail(ErrorClass::amode, "amode is {:#x}, which has bits that are no file's mode", bits_);
  }
  if (!std::has_single_bit(static_cast<unsigned>(bits_ & directions))) {
    fail(ErrorClass::amode,
         "amode must have exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY");
  }
  if (has(&FileModes::read_only) && (has(&FileModes::create) || has(&FileModes::exclusive))) {
    fail(ErrorClass::amode, "amode has MPI_MODE_RDONLY together with MPI_MODE_CREATE or MPI_MODE_EXCL");
  }
  if (has(&FileModes::read_write) && has(&FileModes::sequential)) {
    fail(ErrorClass::amode, "amode has MPI_MODE_RDWR together with MPI_MODE_SEQUENTIAL");
  }
}

int AccessMode::flags(bool is_creator) const {
  if (has(&FileModes::read_only)) {
    return O_RDONLY;
  }
  const int direction = has(&FileModes::write_only) ? O_WRONLY : O_RDWR;
  if (!is_creator || !has(&FileModes::create)) {
    return direction;
  }
  return direction | O_CREAT | (has(&FileModes::exclusive) ? O_EXCL : 0);
}

void AccessMode::require(Direction direction) const {
  if (direction == Direction::write && has(&FileModes::read_only)) {
    fail(ErrorClass::read_only, "the file was opened with MPI_MODE_RDONLY");
  }
  if (direction == Direction::read && has(&FileModes::write_only)) {
    fail(ErrorClass::access, "the file was opened with MPI_MODE_WRONLY");
  }
}

void AccessMode::require_random_access() const {
  if (has(&FileModes::sequential)) {
    fail(ErrorClass::unsupported_operation, "the file was opened with MPI_MODE_SEQUENTIAL");
  }
}

}  // namespace ductile::mpi::io
