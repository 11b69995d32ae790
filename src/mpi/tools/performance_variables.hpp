#pragma once

#include "mpi/object/kind.hpp"
#include "mpi/tools/binding.hpp"
#include "mpi/tools/catalogue.hpp"

namespace ductile::mpi {

namespace tools {

/// A number that the library keeps for the whole process, whether or not a tool looks.
struct PerformanceVariable {
  /// A level is read as it is. Of any other, each handle measures the growth while it is started.
  bool is_level() const { return variable_class == constant::t_pvar_class_level; }

  ItemDescription about;
  int variable_class;
  std::uint64_t (*read)();
};

/// counters.cpp has the list.
std::span<const PerformanceVariable> performance_variables();

}  // namespace tools

void t_pvar_get_index(std::string_view name, int variable_class, int& index);
void t_pvar_get_info(int index, char* name, int& name_length, int& verbosity, int& variable_class,
                     HandleOf<Datatype>& type, Token& enumeration, char* text, int& text_length, int& binding,
                     bool& is_read_only, bool& is_continuous, bool& is_atomic);
void t_pvar_session_create(Token& session);
void t_pvar_session_free(Token& session);
void t_pvar_handle_alloc(Token session, int index, void* object, Token& handle, int& count);
void t_pvar_handle_free(Token session, Token& handle);
void t_pvar_start(Token session, Token handle);
void t_pvar_stop(Token session, Token handle);
void t_pvar_read(Token session, Token handle, void* buffer);
void t_pvar_write(Token session, Token handle, const void* buffer);
void t_pvar_reset(Token session, Token handle);
void t_pvar_readreset(Token session, Token handle, void* buffer);

}  // namespace ductile::mpi
