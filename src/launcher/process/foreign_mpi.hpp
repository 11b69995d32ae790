#pragma once

// A program that was built with another MPI either runs on Ductile or is refused. With its own library it
// would run as many jobs of one rank each, and give wrong answers without a word.

#include <string>

#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// Adds the variables that make a process load our libraries, unless it has them.
void add_audit_module(Environment& environment, const std::string& library_folder = {});

/// The module beside the commands, unless a folder is given.
std::string audit_module_path(const std::string& library_folder = {});

/// Like `add_audit_module`, and also adds the variables that stop an MPICH or Open MPI which is linked into
/// the program. Fails if the executable's symbols show that another MPI is linked into it.
void redirect_to_our_libraries(const std::string& executable, Environment& environment,
                               const std::string& library_folder);

}  // namespace ductile::launcher
