#pragma once

#include <string>
#include <vector>

#include "control/protocol/questions.hpp"
#include "mpi/binding/arrays.hpp"

namespace ductile::mpi {

/// What to run for that program, with the keys `wdir`, `path` and `env`. By default it starts in the caller's
/// working directory.
control::Command command_from(const std::string& program, const std::vector<std::string>& arguments,
                              const Info* info);

/// The arguments before `root` count only there. `errcodes` may be null.
void comm_spawn(const char* command, char** argv, int maxprocs, HandleOf<Info> info, Rank root, Comm& comm,
                HandleOf<Comm>& intercomm, int* errcodes);
void comm_spawn_multiple(int count, char** commands, char*** argvs, const int* maxprocs,
                         HandleArray<Info> infos, Rank root, Comm& comm, HandleOf<Comm>& intercomm,
                         int* errcodes);

void comm_get_parent(HandleOf<Comm>& parent);

}  // namespace ductile::mpi
