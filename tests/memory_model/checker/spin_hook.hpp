#pragma once

// Every instrumented source includes this first. It renames the inline os::relax, so that a spin loop calls
// the checker's instead.

#define relax relax_processor
#include "os/processor.hpp"
#undef relax

namespace ductile::os {

void relax();

}  // namespace ductile::os
