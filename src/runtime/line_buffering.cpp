#include "runtime/line_buffering.hpp"

#include <dlfcn.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/variables.hpp"
#include "control/protocol/link_messages.hpp"
#include "control/protocol/tasks.hpp"

namespace ductile::runtime {
namespace {

template <class Function>
Function* find_in_python(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_DEFAULT, name));
}

int reconfigure_python_output(void* /*unused*/) {
  // The statement runs with globals of its own. It ignores errors, since the program may have closed or
  // detached the stream.
  constexpr const char* statement = R"python(exec("""
import sys
try:
    sys.__stdout__.reconfigure(line_buffering=True)
except Exception:
    pass
""", {}))python";
  if (const auto run = find_in_python<int(const char*, void*)>("PyRun_SimpleStringFlags")) {
    run(statement, nullptr);
  }
  return 0;
}

/// Python has a buffer of its own. PYTHONUNBUFFERED would not do: under it, `print` drops the rest of a long
/// text when a signal interrupts the write, as a checkpoint or Ctrl-Z does.
void buffer_python_output_by_line() {
  const auto is_initialized = find_in_python<int()>("Py_IsInitialized");
  // Unlike the rest of Python's interface, this may be called without the interpreter's lock.
  const auto call_soon = find_in_python<int(int (*)(void*), void*)>("Py_AddPendingCall");
  if (is_initialized != nullptr && call_soon != nullptr && is_initialized() != 0) {
    call_soon(reconfigure_python_output, nullptr);
  }
}

}  // namespace

void buffer_output_by_line() {
  struct stat output {};
  const bool is_launched =
      std::getenv(agent_variable) != nullptr || control::find_pmi() != control::PmiKind::none;
  if (!is_launched || ::fstat(STDOUT_FILENO, &output) != 0 || !S_ISFIFO(output.st_mode)) {
    return;
  }
  // A program that loads the library late may have printed already, and so got a buffer of the usual size.
  const std::size_t size = ::__fbufsize(stdout);
  if (::fileno(stdout) == STDOUT_FILENO &&
      (size == 0 || size == static_cast<std::size_t>(output.st_blksize))) {
    const std::string_view wanted =
        variables::stream_buffering.value() != nullptr ? variables::stream_buffering.value() : "";
    std::setvbuf(stdout, nullptr, wanted == "0" ? _IONBF : wanted == "2" ? _IOFBF : _IOLBF, 0);
    std::fflush(stdout);
  }
  buffer_python_output_by_line();
}

}  // namespace ductile::runtime
