#pragma once

#include <string_view>

#include "mpi/object/kind.hpp"

namespace ductile::mpi {

/// The process may end next, so what peers are still to receive from that session, or without one from the
/// world model, must leave it first.
void finish_sending(Session* session);

void session_init(const Info* info, Errhandler& errhandler, HandleOf<Session>& session);
void session_finalize(HandleOf<Session>& session);
/// No hint changes a session.
inline void session_set_info(const Session& /*session*/, const Info* /*info*/) {}
void session_get_info(const Session& session, HandleOf<Info>& info);

void session_get_num_psets(const Session& session, const Info* info, int& count);
void session_get_nth_pset(const Session& session, const Info* info, int n, int& length, char* name);
void session_get_pset_info(const Session& session, std::string_view name, HandleOf<Info>& info);
void group_from_session_pset(Session& session, std::string_view name, HandleOf<Group>& group);

}  // namespace ductile::mpi
