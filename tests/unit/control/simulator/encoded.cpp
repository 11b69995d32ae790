#include "control/simulator/encoded.hpp"

#include "base/wire.hpp"

namespace ductile::control {

Bytes size_on_wire(const Event& event) {
  return wire::encode(event).size();
}

Bytes size_on_wire(const Action& action) {
  return wire::encode(action).size();
}

ControllerSnapshot through_wire(const ControllerSnapshot& snapshot) {
  return wire::decode<ControllerSnapshot>(wire::encode(snapshot));
}

}  // namespace ductile::control
