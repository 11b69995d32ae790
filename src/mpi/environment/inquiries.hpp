#pragma once

// What a program can ask of the library and the host, at any time.

#include "mpi/object/kind.hpp"

namespace ductile::mpi {

void get_version(int& major, int& minor);
void get_library_version(char* text, int& length);
void get_processor_name(char* name, int& length);
void abi_get_version(int& major, int& minor);
void abi_get_info(HandleOf<Info>& info);

/// For each type of resource that Linux describes, whether the calling thread is confined to one of them.
void get_hw_resource_info(HandleOf<Info>& info);

}  // namespace ductile::mpi
