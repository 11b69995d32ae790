#include "mpi/tools/performance_variables.hpp"

#include <cstring>

#include "base/function_ref.hpp"
#include "mpi/binding/addresses.hpp"
#include "mpi/tools/tools.hpp"

namespace ductile::mpi {
namespace {

using tools::PerformanceVariable;
using tools::Reading;

/// A session's handles, with the lock that guards them.
class LockedSession {
 public:
  explicit LockedSession(Token session) : lock_(the_tools->mutex) {
    tools::require_initialized();
    const auto found = the_tools->sessions.find(session);
    if (found == the_tools->sessions.end()) {
      fail(tools::code::invalid_session, "session is {:#x}, which is none of the tool interface",
           number(session));
    }
    readings = &found->second;
  }

  Reading& find(Token handle) const {
    const auto found = readings->find(handle);
    if (found == readings->end()) {
      fail(tools::code::invalid_handle, "handle is {:#x}, which is none of this session", number(handle));
    }
    return found->second;
  }

  /// The same for a variable that must not be of the class MPI_T_PVAR_CLASS_LEVEL.
  Reading& changeable(Token handle, ErrorClass refusal) const {
    Reading& reading = find(handle);
    if (reading.variable->is_level()) {
      fail(refusal, "{} is continuous and read-only", reading.variable->about.name);
    }
    return reading;
  }

  /// The handle may also be MPI_T_PVAR_ALL_HANDLES, which leaves the levels out.
  void change(Token handle, ErrorClass refusal, FunctionRef<void(Reading&)> step) const {
    if (handle != all_handles) {
      return step(changeable(handle, refusal));
    }
    for (auto& entry : *readings) {
      if (!entry.second.variable->is_level()) {
        step(entry.second);
      }
    }
  }

  std::map<Token, Reading>* readings;

 private:
  std::lock_guard<std::mutex> lock_;
};

/// Brings the value up to date.
std::uint64_t& updated(Reading& reading) {
  if (reading.variable->is_level()) {
    reading.value = reading.variable->read();
  } else if (reading.started_at) {
    const std::uint64_t now = reading.variable->read();
    reading.value += now - std::exchange(*reading.started_at, now);
  }
  return reading.value;
}

}  // namespace

void t_pvar_get_index(std::string_view name, int variable_class, int& index) {
  const int found = tools::index_of(tools::performance_variables(), name);
  if (tools::performance_variables()[found].variable_class != variable_class) {
    fail(tools::code::invalid_name, "{} is of another class", name);
  }
  index = found;
}

void t_pvar_get_info(int index, char* name, int& name_length, int& verbosity, int& variable_class,
                     HandleOf<Datatype>& type, Token& enumeration, char* text, int& text_length, int& binding,
                     bool& is_read_only, bool& is_continuous, bool& is_atomic) {
  const PerformanceVariable& variable = tools::entry_at(tools::performance_variables(), index);
  variable.about.tell(name, name_length, text, text_length);
  verbosity = variable.about.verbosity;
  variable_class = variable.variable_class;
  type = {constant::unsigned_long_long};
  enumeration = {};
  binding = constant::t_bind_no_object;
  is_read_only = variable.is_level();
  is_continuous = variable.is_level();
  is_atomic = !variable.is_level();
}

void t_pvar_session_create(Token& session) {
  tools::require_initialized();
  const std::lock_guard lock(the_tools->mutex);
  session = the_tools->new_token();
  the_tools->sessions[session] = {};
}

void t_pvar_session_free(Token& session) {
  const LockedSession locked(session);
  the_tools->sessions.erase(std::exchange(session, {}));
}

void t_pvar_handle_alloc(Token session, int index, void* /*object*/, Token& handle, int& count) {
  const LockedSession locked(session);
  const PerformanceVariable& variable = tools::entry_at(tools::performance_variables(), index);
  handle = the_tools->new_token();
  locked.readings->emplace(handle, Reading{&variable});
  count = 1;
}

void t_pvar_handle_free(Token session, Token& handle) {
  const LockedSession locked(session);
  locked.find(handle);
  locked.readings->erase(std::exchange(handle, {}));
}

void t_pvar_start(Token session, Token handle) {
  LockedSession(session).change(handle, tools::code::pvar_no_startstop, [](Reading& reading) {
    if (!reading.started_at) {
      reading.started_at = reading.variable->read();
    }
  });
}

void t_pvar_stop(Token session, Token handle) {
  LockedSession(session).change(handle, tools::code::pvar_no_startstop, [](Reading& reading) {
    updated(reading);
    reading.started_at.reset();
  });
}

void t_pvar_read(Token session, Token handle, void* buffer) {
  const LockedSession locked(session);
  const std::uint64_t value = updated(locked.find(handle));
  std::memcpy(require_non_null(buffer, "buf"), &value, sizeof value);
}

void t_pvar_write(Token session, Token handle, const void* buffer) {
  const LockedSession locked(session);
  std::uint64_t& value = updated(locked.changeable(handle, tools::code::pvar_no_write));
  std::memcpy(&value, require_non_null(buffer, "buf"), sizeof value);
}

void t_pvar_reset(Token session, Token handle) {
  LockedSession(session).change(handle, tools::code::pvar_no_write,
                                [](Reading& reading) { updated(reading) = 0; });
}

void t_pvar_readreset(Token session, Token handle, void* buffer) {
  const LockedSession locked(session);
  std::uint64_t& value = updated(locked.changeable(handle, tools::code::pvar_no_write));
  std::memcpy(require_non_null(buffer, "buf"), &value, sizeof value);
  value = 0;
}

}  // namespace ductile::mpi
