// Puts the hook's variables into the environment of each `exec`. A program may start another with an empty
// environment, or with a copy from before the latest restart.

#include "base/launch_names.hpp"
#include "undo/hook/interception.hpp"
#include "undo/hook/recorder_link.hpp"

namespace ductile::undo::hook {
namespace {

const char* value_in(const char* assignment, const char* name) {
  const char* rest = after(assignment, name);
  return rest != nullptr && *rest == '=' ? rest + 1 : nullptr;
}

bool lists_module(const char* modules, const char* module) {
  for (; *modules != '\0'; ++modules) {
    if (after(modules, module) != nullptr) {
      return true;
    }
  }
  return false;
}

}  // namespace

long execute_with_hook(const Call& call) {
  const RecorderInfo& known = recorder_info();
  if (known.recorder[0] == '\0') {
    return enter_kernel(call);
  }
  const int argument = call.number == SYS_execve ? 2 : 3;
  const char* const* given = call.pointer<const char* const>(argument);
  std::size_t count = 0;
  while (given != nullptr && given[count] != nullptr) {
    ++count;
  }
  // The list is on the stack, since mapped memory would stay with the parent of vfork.
  auto* variables = static_cast<const char**>(__builtin_alloca((count + 5) * sizeof(char*)));
  const char** end = variables;
  const char* modules = "";
  std::array<char, 160> agent;
  agent[append(agent, append(agent, append(agent, 0, agent_variable), "="), known.recorder.data()) -
        length_of(recorder_suffix)] = '\0';
  for (std::size_t index = 0; index < count; ++index) {
    if (const char* value = value_in(given[index], "LD_AUDIT")) {
      modules = value;
    } else if (value_in(given[index], agent_variable) != nullptr) {
      *end++ = agent.data();
    } else if (value_in(given[index], recorder_variable) == nullptr &&
               value_in(given[index], pids_variable) == nullptr) {
      *end++ = given[index];
    }
  }
  std::array<char, 160> recorder;
  append(recorder, append(recorder, append(recorder, 0, recorder_variable), "="), known.recorder.data());
  std::array<char, PATH_MAX> audit;
  std::size_t length = append(audit, 0, "LD_AUDIT=");
  if (!lists_module(modules, known.audit_module.data())) {
    length = append(audit, append(audit, length, known.audit_module.data()), *modules != '\0' ? ":" : "");
  }
  append(audit, length, modules);
  *end++ = recorder.data();
  *end++ = audit.data();
  if (pid_translation.as_variable != nullptr && *pid_translation.as_variable() != '\0') {
    *end++ = pid_translation.as_variable();
  }
  *end = nullptr;
  Call amended = call;
  amended.arguments[argument] = reinterpret_cast<long>(variables);
  return enter_kernel(amended);
}

}  // namespace ductile::undo::hook
