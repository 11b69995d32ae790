#pragma once

#include <string_view>

#include "control/protocol/questions.hpp"
#include "mpi/object/kind.hpp"

namespace ductile::mpi {

/// Makes the controller's question for a set operation, and checks what can be checked without knowing the
/// sets.
control::Operate operation_from(int op, const std::vector<std::string>& inputs, const Info* info);

/// `op` and `output_psets` are set when the request completes.
void session_ipsetop(Session& session, const char* input_psets, int& op, const Info* info, char* output_psets,
                     int output_size, HandleOf<Request>& request);
void session_pset_advance(Session& session, std::string_view name, std::string_view members_pset,
                          int expected_version, int& version);

}  // namespace ductile::mpi
