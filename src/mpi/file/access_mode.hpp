#pragma once

#include <fcntl.h>

#include <bit>

#include "base/error.hpp"
#include "mpi/binding/abi_profile.hpp"
#include "mpi/file/storage.hpp"

namespace ductile::mpi::io {

/// The `amode` of MPI_File_open, in the bits of the program's ABI.
class AccessMode {
 public:
  explicit AccessMode(int bits) : bits_(bits) {}

  int bits() const { return bits_; }
  bool has(int FileModes::*mode) const { return (bits_ & the_abi->file_modes.*mode) != 0; }

  /// Fails if the standard forbids this combination.
  void check() const {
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

  /// The flags for open(2). Only one rank creates the file.
  int flags(bool is_creator) const {
    if (has(&FileModes::read_only)) {
      return O_RDONLY;
    }
    const int direction = has(&FileModes::write_only) ? O_WRONLY : O_RDWR;
    if (!is_creator || !has(&FileModes::create)) {
      return direction;
    }
    return direction | O_CREAT | (has(&FileModes::exclusive) ? O_EXCL : 0);
  }

  void require(Direction direction) const {
    if (direction == Direction::write && has(&FileModes::read_only)) {
      fail(ErrorClass::read_only, "the file was opened with MPI_MODE_RDONLY");
    }
    if (direction == Direction::read && has(&FileModes::write_only)) {
      fail(ErrorClass::access, "the file was opened with MPI_MODE_WRONLY");
    }
  }

  /// Fails for a sequential file, which has nothing but the shared pointer.
  void require_random_access() const {
    if (has(&FileModes::sequential)) {
      fail(ErrorClass::unsupported_operation, "the file was opened with MPI_MODE_SEQUENTIAL");
    }
  }

 private:
  int bits_;
};

}  // namespace ductile::mpi::io
