#include "runtime/tool_chain.hpp"

#include <fmt/core.h>

#include "base/variables.hpp"
#include "os/stack_walk.hpp"
#include "runtime/process.hpp"

namespace ductile::runtime {

const char* ToolChain::find_list() {
  const char* list = variables::mpich_tool_list.value();
  return list != nullptr ? list : variables::tool_list.value();
}

ToolChain::ToolChain(std::string_view list, std::vector<Function*> own) {
  const std::size_t function_count = own.size();
  tools_.push_back({"", std::move(own)});
  while (!list.empty()) {
    const std::string_view name = list.substr(0, list.find(':'));
    if (!name.empty()) {
      tools_.push_back({std::string(name), std::vector<Function*>(function_count)});
    }
    list.remove_prefix(std::min(list.size(), name.size() + 1));
  }
}

void ToolChain::offer(std::string_view name, Initializer* initialize, bool has_our_header) {
  for (Tool& tool : std::span(tools_).subspan(1)) {
    if (tool.name == name && tool.initialize == nullptr) {
      tool.initialize = initialize;
      tool.has_our_header = has_our_header;
    }
  }
}

void ToolChain::start() {
  if (initializing_ != 0) {
    // A tool has started MPI or its tool interface from its initializer.
    return;
  }
  std::call_once(starting_, [this] {
    for (int id = 1; has_tool(id); ++id) {
      if (tools_[id].initialize == nullptr) {
        abort_alone(1,
                    fmt::format("the QMPI tool '{}' is listed, but nothing has registered that name; link or "
                                "preload its library",
                                tools_[id].name));
      }
      if (!tools_[id].has_our_header) {
        abort_alone(
            1, fmt::format("the QMPI tool '{}' was compiled with another mpi.h, which numbers the functions "
                           "differently; compile it with this release's mpicc, for the program's ABI",
                           tools_[id].name));
      }
      initializing_ = id;
      tools_[id].initialize(id);
    }
    initializing_ = 0;
    is_started_ = true;
  });
}

ToolChain::Link ToolChain::next(int tool, int index) const {
  while (has_tool(++tool)) {
    if (Function* function = tools_[tool].functions[index]) {
      return {function, tool};
    }
  }
  return {tools_[0].functions[index], 0};
}

int ToolChain::owner_of(const void* code) const {
  const os::CodeRange file = os::object_holding(code);
  for (int id = 1; initializing_ == 0 && has_tool(id); ++id) {
    if (file.contains(reinterpret_cast<std::uintptr_t>(tools_[id].initialize))) {
      return id;
    }
  }
  return initializing_;
}

}  // namespace ductile::runtime
