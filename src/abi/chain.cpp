#include "abi/chain.hpp"

#include <algorithm>

#include "base/variables.hpp"
#include "image/hooks/redirection.hpp"
#include "runtime/profile.hpp"

namespace ductile::abi {
namespace {

using runtime::ToolChain;

/// A rank that is adopted under another launcher has only the user's variable when it is loaded.
bool is_profiled() {
  const char* wish = variables::profile.value();
  return variables::profiled.value() != nullptr || (wish != nullptr && std::string_view(wish) == "1");
}

/// A tool's constructor may come before the library's.
ToolChain& tool_chain() {
  static ToolChain* const chain = [] {
    std::vector<ToolChain::Function*> own;
    for (const ChainedFunction& function : list_chained_functions()) {
      own.push_back(reinterpret_cast<ToolChain::Function*>(function.last));
    }
    const char* list = ToolChain::find_list();
    return runtime::the_tool_chain = new ToolChain(list != nullptr ? list : "", std::move(own));
  }();
  return *chain;
}

}  // namespace

void route_through_chain_if_wanted() {
  if (ToolChain::find_list() != nullptr || is_profiled()) {
    tool_chain();
    std::vector<std::pair<void*, void*>> routes;
    for (const ChainedFunction& function : list_chained_functions()) {
      routes.emplace_back(function.own, function.chained);
    }
    image::redirect_own(routes);
  }
}

void start_chain() {
  tool_chain().start();
  static std::once_flag once;
  std::call_once(once, [] {
    static std::array<const char*, MPI_LAST_FUNC_T> names;
    std::ranges::transform(list_chained_functions(), names.begin(), &ChainedFunction::name);
    runtime::the_profile = is_profiled() ? new runtime::Profile(names) : nullptr;
  });
}

}  // namespace ductile::abi

using ductile::abi::tool_chain;

// NOLINTBEGIN(readability-identifier-naming): MPICH has named these.
int QMPIX_Register_tool(const char* tool_name, void (*init_function_ptr)(int tool_id),
                        unsigned functions_digest) {
  if (tool_name == nullptr || init_function_ptr == nullptr) {
    return MPI_ERR_ARG;
  }
  tool_chain().offer(tool_name, init_function_ptr, functions_digest == QMPIX_FUNCTIONS_DIGEST);
  return MPI_SUCCESS;
}

/// Only a tool that was compiled for MPICH itself comes here.
int(QMPI_Register_tool_name)(const char* tool_name, void (*init_function_ptr)(int tool_id)) {
  return QMPIX_Register_tool(tool_name, init_function_ptr, 0);
}

int QMPI_Register_tool_storage(int tool_id, void* tool_storage) {
  if (tool_id == 0 || !tool_chain().has_tool(tool_id)) {
    return MPI_ERR_ARG;
  }
  tool_chain().storage_of(tool_id) = tool_storage;
  return MPI_SUCCESS;
}

int QMPI_Register_function(int calling_tool_id, QMPI_Functions_enum function_enum, void (*function_ptr)()) {
  if (calling_tool_id == 0 || !tool_chain().has_tool(calling_tool_id) ||
      !tool_chain().has_function(function_enum)) {
    return MPI_ERR_ARG;
  }
  tool_chain().set_function(calling_tool_id, function_enum, function_ptr);
  return MPI_SUCCESS;
}

int QMPI_Get_function(int calling_tool_id, QMPI_Functions_enum function_enum, void (**function_ptr)(),
                      int* next_tool_id) {
  if (!tool_chain().has_tool(calling_tool_id) || !tool_chain().has_function(function_enum) ||
      function_ptr == nullptr || next_tool_id == nullptr) {
    return MPI_ERR_ARG;
  }
  const auto [function, tool] = tool_chain().next(calling_tool_id, function_enum);
  *function_ptr = function;
  *next_tool_id = tool;
  return MPI_SUCCESS;
}

int QMPI_Get_tool_storage(QMPI_Context /*context*/, int tool_id, void** storage) {
  if (!tool_chain().has_tool(tool_id) || storage == nullptr) {
    return MPI_ERR_ARG;
  }
  *storage = tool_chain().storage_of(tool_id);
  return MPI_SUCCESS;
}

int QMPI_Get_calling_address(QMPI_Context context, void** address) {
  if (context.storage_stack == nullptr || address == nullptr) {
    return MPI_ERR_ARG;
  }
  *address = *context.storage_stack;
  return MPI_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)
