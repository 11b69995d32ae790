#pragma once

// The adapters that the generated entry points call, one for each kind of parameter in api/kinds.toml. Each
// takes the parameter's name, for its error messages, and the C argument.

#include "abi/arguments/arrays.hpp"
#include "abi/arguments/callbacks.hpp"
#include "abi/arguments/inputs.hpp"
#include "abi/arguments/outputs.hpp"
#include "mpi/binding/form.hpp"
