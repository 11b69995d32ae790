#include "mpi/init/sessions.hpp"

#include <array>

#include "mpi/binding/text.hpp"
#include "mpi/comm/comm.hpp"
#include "mpi/info/info.hpp"
#include "mpi/inquiry/process_sets.hpp"
#include "mpi/lifecycle/lifecycle.hpp"
#include "mpi/lifecycle/thread_level.hpp"
#include "mpi/member/member_table.hpp"

namespace ductile::mpi {
namespace {

constexpr std::array process_sets{world_set, self_set};

bool is_of_session(const ErrorScope* scope, const Session* session) {
  return scope != nullptr && scope->kind() == Kind::comm &&
         static_cast<const Comm*>(scope)->provenance().session.get() == session;
}

}  // namespace

void finish_sending(Session* session) {
  for (const Ref<Object>& object : the_objects->published(Kind::comm)) {
    auto& comm = static_cast<Comm&>(*object);
    if (is_of_session(&comm, session)) {
      comm.send_buffer().flush();
    }
  }
  if (session != nullptr) {
    session->send_buffer().flush();
  }
  if (session == nullptr || the_world_model->phase != WorldModel::Phase::running) {
    the_send_buffer->flush();
    the_leftover_sends->flush();
  }
  local_members().wait_for_orphans([&](const Request& orphan) {
    return orphan.is_owed_to_peers() && is_of_session(orphan.scope().get(), session);
  });
}

void session_init(const Info* info, Errhandler& errhandler, HandleOf<Session>& session) {
  errhandler.require_serves(Kind::session);
  const auto requested = hint(info, "thread_level");
  const int level = requested ? parse_thread_level(*requested) : constant::thread_multiple;
  the_lifecycle->add_user();
  session = publish(make_ref<Session>(Ref(&errhandler), level));
}

void session_finalize(HandleOf<Session>& session) {
  finish_sending(&resolve(session, "session"));
  retire(session, "session");
  the_lifecycle->remove_user();
}

void session_get_info(const Session& session, HandleOf<Info>& info) {
  info = publish(make_ref<Info>(Info::Entries{
      {"thread_level", std::string(thread_level_name(session.thread_level()))},
      {"mpi_memory_alloc_kinds", supported_memory_kinds},
  }));
}

void session_get_num_psets(const Session& /*session*/, const Info* /*info*/, int& count) {
  count = process_sets.size();
}

void session_get_nth_pset(const Session& /*session*/, const Info* /*info*/, int n, int& length, char* name) {
  if (n < 0 || n >= std::ssize(process_sets)) {
    fail(ErrorClass::arg, "n is {}, and the session has process sets 0 to {}", n, process_sets.size() - 1);
  }
  copy_text_and_tell_size(process_sets[n], name, "pset_name", length, "pset_len");
}

void session_get_pset_info(const Session& /*session*/, std::string_view name, HandleOf<Info>& info) {
  info = publish(make_ref<Info>(info_of(describe_set(name))));
}

void group_from_session_pset(Session& session, std::string_view name, HandleOf<Group>& group) {
  const control::Description set = describe_set(name);
  group = set.members.empty() ? HandleOf<Group>{constant::group_empty}
                              : publish(make_ref<Group>(messaging::Roster::of(set.members),
                                                        process_provenance(&session), set.version));
}

}  // namespace ductile::mpi
