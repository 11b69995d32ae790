#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/pinned.hpp"

namespace ductile::runtime {

/// The QMPI tools of a process. Their ids count from 1 in the order of the tool list, and 0 stands for the
/// library: as the caller of the first tool, and as the end of the chain.
class ToolChain : Pinned {
 public:
  using Function = void();
  using Initializer = void(int tool);

  struct Link {
    Function* function;
    int tool;
  };

  /// The value of the variable that lists the tools, or null.
  static const char* find_list();

  /// `own` has the library's function for each index.
  ToolChain(std::string_view list, std::vector<Function*> own);

  /// A tool that is not listed stays idle. One that is listed twice is initialized twice.
  void offer(std::string_view name, Initializer* initialize, bool has_our_header);
  /// Initializes the tools, once. It ends the process if a listed one has not been offered, or cannot be
  /// used.
  void start();

  bool has_tool(int tool) const { return tool >= 0 && static_cast<std::size_t>(tool) < tools_.size(); }
  bool has_function(int index) const {
    return index >= 0 && static_cast<std::size_t>(index) < tools_[0].functions.size();
  }
  void set_function(int tool, int index, Function* function) { tools_[tool].functions[index] = function; }
  void*& storage_of(int tool) { return tools_[tool].storage; }

  /// Calls bypass the tools until all tools are initialized.
  Link first(int index) const {
    return is_started_.load(std::memory_order_acquire) ? next(0, index) : Link{tools_[0].functions[index], 0};
  }
  Link next(int tool, int index) const;

  /// The tool that is being initialized, or else the first whose file holds the code, or else 0.
  int owner_of(const void* code) const;

 private:
  struct Tool {
    std::string name;
    std::vector<Function*> functions;
    Initializer* initialize = nullptr;
    bool has_our_header = false;
    void* storage = nullptr;
  };

  std::vector<Tool> tools_;
  std::once_flag starting_;
  std::atomic<bool> is_started_ = false;
  std::atomic<int> initializing_ = 0;
};

/// Null until the process has needed a chain.
inline constinit ToolChain* the_tool_chain = nullptr;

}  // namespace ductile::runtime
