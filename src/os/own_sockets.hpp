#pragma once

#include <string_view>

#include "base/function_ref.hpp"

namespace ductile::os {

/// Calls back with each abstract name that starts with `prefix`, and that a socket of this user holds in this
/// network namespace. `type` is SOCK_STREAM or the like. It allocates only on a kernel without unix_diag.
void for_each_own_socket_name(int type, std::string_view prefix, FunctionRef<void(std::string_view)> visit);

}  // namespace ductile::os
