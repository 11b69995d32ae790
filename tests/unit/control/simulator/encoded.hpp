#pragma once

// The codec takes long to compile, so these functions instantiate it once for all tests.

#include "control/controller.hpp"

namespace ductile::control {

Bytes size_on_wire(const Event& event);
Bytes size_on_wire(const Action& action);
/// The snapshot as it would come back from a checkpoint.
ControllerSnapshot through_wire(const ControllerSnapshot& snapshot);

}  // namespace ductile::control
