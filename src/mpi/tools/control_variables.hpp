#pragma once

#include "mpi/file/tuning.hpp"
#include "mpi/object/kind.hpp"
#include "mpi/tools/catalogue.hpp"
#include "mpi/tools/enumerations.hpp"

namespace ductile::mpi {

namespace tools {

/// An `int` of the process.
struct ControlVariable {
  ItemDescription about;
  /// A writable variable has a setting, with a range. A read-only one has a function.
  std::atomic<int> FileSettings::*setting = nullptr;
  int least = 0;
  int greatest = 0;
  int (*read)() = nullptr;
  int scope = constant::t_scope_local;
  Enumeration enumeration = Enumeration::none;
};

std::span<const ControlVariable> control_variables();

}  // namespace tools

void t_cvar_get_info(int index, char* name, int& name_length, int& verbosity, HandleOf<Datatype>& type,
                     Token& enumeration, char* text, int& text_length, int& binding, int& scope);
void t_cvar_handle_alloc(int index, void* object, Token& handle, int& count);
void t_cvar_handle_free(Token& handle);
void t_cvar_read(Token handle, void* buffer);
void t_cvar_write(Token handle, const void* buffer);

}  // namespace ductile::mpi
