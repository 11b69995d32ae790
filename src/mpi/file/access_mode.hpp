#pragma once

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
  void check() const;
  /// The flags for open(2). Only one rank creates the file.
  int flags(bool is_creator) const;

  void require(Direction direction) const;
  /// Fails for a sequential file, which has nothing but the shared pointer.
  void require_random_access() const;

 private:
  int bits_;
};

}  // namespace ductile::mpi::io
