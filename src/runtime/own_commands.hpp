#pragma once

// How the library runs the commands that are installed beside it.

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace ductile::runtime {

std::string path_of_command(std::string_view name);

/// Whether this process runs that command, as it does with a preloaded library that needs MPI.
bool is_own_process_of(const std::string& command);

/// These two add the program's own command line to `words`.
///
/// Starts a command that forks and lets its first process exit, so that the program never finds it among its
/// children. `descriptors` become its numbers 3 and up, and a -1 among them leaves that number closed.
void start_detached(std::vector<std::string> words, std::initializer_list<int> descriptors);
/// Replaces the process.
[[noreturn]] void become(std::vector<std::string> words);

}  // namespace ductile::runtime
