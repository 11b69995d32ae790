#pragma once

// The codec takes long to compile, so these have it instantiated once.

#include "control/controller.hpp"

namespace ductile::control {

Bytes size_on_wire(const Event& event);
Bytes size_on_wire(const Action& action);
/// As it would come back from a checkpoint.
ControllerSnapshot through_wire(const ControllerSnapshot& snapshot);

}  // namespace ductile::control
