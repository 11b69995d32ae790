#pragma once

#include "base/ids.hpp"
#include "mpi/object/process_wide.hpp"

namespace ductile::mpi {

/// The bits of a file's access mode.
struct FileModes {
  int append;
  int create;
  int delete_on_close;
  int exclusive;
  int read_only;
  int read_write;
  int sequential;
  int unique_open;
  int write_only;
};

/// What the core must know of the ABI that the program speaks.
struct AbiProfile {
  const char* title;
  /// -1 in an ABI other than the standard's.
  int version;
  int subversion;

  /// The sizes of the program's string buffers, the terminator included.
  Bytes max_error_string;
  Bytes max_info_key;
  Bytes max_info_value;
  Bytes max_library_version;
  Bytes max_object_name;
  Bytes max_port_name;
  Bytes max_processor_name;
  Bytes max_stringtag;

  int last_error_code;
  int spawn_error_code;

  /// For constants that reach the program as data, which no entry point can translate: attribute values,
  /// the contents of a datatype, and messages.
  int (*rank_to_abi)(int);
  int (*tag_to_abi)(int);
  int (*array_order_to_abi)(int);
  int (*distribution_to_abi)(int);
  int (*window_flavor_to_abi)(int);
  int unified_window_model;
  int default_distribution_argument;
  void* automatic_buffer;

  FileModes file_modes;
  Displacement current_displacement;
  Bytes max_datarep;
};

inline ProcessWide<AbiProfile> the_abi;

}  // namespace ductile::mpi
