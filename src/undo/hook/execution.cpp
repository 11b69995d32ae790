// Puts the hook's variables into the environment of each `exec`. A program may start another with an empty
// environment, or with a copy from before the latest restart.

#include <algorithm>
#include <initializer_list>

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

int place_of_environment(const Call& call) {
  return call.number == SYS_execve ? 2 : 3;
}

bool is_any_of(const char* word, std::initializer_list<const char*> choices) {
  return std::ranges::any_of(choices, [&](const char* choice) { return are_equal(word, choice); });
}

}  // namespace

// `ldd` gives the loader `--verify`, or the variable.
const char* find_program_of_loader(const Call& call) {
  const auto* variable = call.pointer<const char* const>(place_of_environment(call));
  for (; variable != nullptr && *variable != nullptr; ++variable) {
    if (value_in(*variable, "LD_TRACE_LOADED_OBJECTS") != nullptr) {
      return nullptr;
    }
  }
  const auto* word = call.pointer<const char* const>(place_of_environment(call) - 1);
  if (word == nullptr || *word++ == nullptr) {
    return nullptr;
  }
  for (; *word != nullptr && after(*word, "--") != nullptr; ++word) {
    if (is_any_of(*word, {"--list", "--verify", "--help", "--version"}) || word[1] == nullptr) {
      return nullptr;
    }
    // All other options have a value.
    word += is_any_of(*word, {"--inhibit-cache", "--"}) ? 0 : 1;
  }
  return *word;
}

long execute_with_hook(const Call& call) {
  const RecorderInfo& known = recorder_info();
  if (known.recorder[0] == '\0') {
    return enter_kernel(call);
  }
  const int argument = place_of_environment(call);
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
