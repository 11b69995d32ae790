#pragma once

namespace ductile::launcher {

/// If the environment names a restorer (image/plan.hpp), maps that and runs it in place of the program.
void become_restorer_if_asked(char** arguments, char** environment);

}  // namespace ductile::launcher
