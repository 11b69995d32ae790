#pragma once

#include <string_view>

#include "base/function_ref.hpp"

namespace ductile::os {

/// Calls back with each abstract name that a socket of this user holds in this network namespace. `type` is
/// SOCK_STREAM or the like. It allocates nothing.
///
/// A kernel without unix_diag does not tell who owns a socket. There it gives the names of all users, and
/// allocates.
void for_each_own_socket_name(int type, FunctionRef<void(std::string_view)> visit);

}  // namespace ductile::os
