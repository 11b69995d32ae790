#pragma once

// What a process can learn of itself and its host.

#include <string>
#include <vector>

#include "base/ids.hpp"

namespace ductile::os {

std::string host_name();
/// As "x86_64".
std::string architecture();
/// The program's name and its arguments.
std::vector<std::string> command_line();
int count_own_threads();

/// The size of the host's memory and swap space. Check a memory file's size against it: Linux accepts any
/// size, and kills the process that fills the file.
Bytes memory_capacity();

}  // namespace ductile::os
