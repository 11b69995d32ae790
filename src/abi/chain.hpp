#pragma once

// QMPI. Each function of the table has three parts:
//
//   own_MPI_Send       the entry point, which is exported as MPI_Send and PMPI_Send
//   chained_MPI_Send   calls the first tool
//   QMPI_Send          the end of the chain: calls the entry point, and counts the call for --profile
//
// In a process with tools or a profile, the loader's bindings of the exported names are rewritten to the
// second. So any other process pays nothing.

#include <span>

#include "abi/conversion.hpp"
#include "runtime/tool_chain.hpp"

namespace ductile::abi {

struct ChainedFunction {
  const char* name;
  void* own;
  void* chained;
  void* last;
};

/// In the order of QMPI_Functions_enum. The generated qmpi.cpp has it.
std::vector<ChainedFunction> list_chained_functions();

/// For the library's constructor.
void route_through_chain_if_wanted();

/// For the functions with which a program can begin to use MPI.
void start_chain();

/// A context points to the address from which the program has made the call.
template <class Function, class... Arguments>
[[gnu::always_inline]] inline auto call_chain(QMPI_Functions_enum index, void* caller,
                                              Arguments... arguments) {
  const runtime::ToolChain::Link first = runtime::the_tool_chain->first(index);
  return reinterpret_cast<Function*>(first.function)(QMPI_Context{&caller}, first.tool, arguments...);
}

}  // namespace ductile::abi
