#include "mpi/pset/prototype.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "mpi/binding/addresses.hpp"
#include "mpi/comm/context.hpp"
#include "mpi/inquiry/inquiry_request.hpp"
#include "mpi/inquiry/process_sets.hpp"
#include "mpi/job/process.hpp"
#include "mpi/lifecycle/session.hpp"
#include "mpi/pset/operations.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

/// A call's question and the handling of its reply, ready for the blocking or the nonblocking form.
struct PreparedCall {
  control::Ask ask;
  ReplyHandler deliver;

  void run() const {
    control::Reply reply = inquire(ask);
    deliver(reply);
  }

  HandleOf<Request> submit(Session& session) const {
    return submit_inquiry(session, ask, deliver, ask.party ? Cancellable::no : Cancellable::yes);
  }
};

std::vector<std::string> strings_of(char** strings, int count, const char* argument) {
  std::vector<std::string> all;
  all.reserve(count);
  for (int index = 0; index < count; ++index) {
    all.emplace_back(require_non_null(require_non_null(strings, argument)[index], argument));
  }
  return all;
}

auto* require_allocated(auto* memory) {
  if (memory == nullptr) {
    fail(ErrorClass::no_mem, "there is no memory for the names of the sets");
  }
  return memory;
}

/// With no `room` it allocates the array and the names. Otherwise they are the program's.
ReplyHandler deliver_operation(int& op, char*** output, int& noutput, int room) {
  require_non_null(output, "output");
  return [&op, output, &noutput, room](const control::Reply& reply) {
    const auto& operated = std::get<control::Operated>(reply);
    const std::vector<std::string>& names = operated.outputs;
    if (room <= 0 && !names.empty()) {
      *output = static_cast<char**>(require_allocated(std::calloc(names.size(), sizeof(char*))));
    }
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (room > 0) {
        std::memcpy((*output)[index], names[index].c_str(), names[index].size() + 1);
      } else {
        (*output)[index] = require_allocated(::strdup(names[index].c_str()));
      }
    }
    op = number(operated.operation);
    noutput = static_cast<int>(names.size());
  };
}

/// `kind` keeps different calls over one set apart.
std::optional<control::Party> party_of(const char* coll_pset, std::string_view kind) {
  const control::Description set = describe_set(require_non_null(coll_pset, "coll_pset"));
  if (!set.members.contains(this_process().id())) {
    fail(ErrorClass::arg, "coll_pset is '{}', and the caller is no member of it", coll_pset);
  }
  if (set.members.size() == 1) {
    return std::nullopt;
  }
  const ContextId context =
      derive_context(derive_context(round_root, kind), *messaging::Roster::of(set.members));
  return control::Party{number(context), 0, set.members};
}

std::string dictionary_of(const control::Description& set, std::string_view name) {
  return fmt::format("{}data/{}", control::reserved_prefix, name == set.chain ? set.chain : set.alias);
}

PreparedCall to_operate(int& op, char** input, int ninput, char*** output, int& noutput, const Info* info) {
  control::Operate operation = operation_from(op, strings_of(input, ninput, "input"), info);
  operation.stays_pending = true;
  if (noutput > 0) {
    operation.most_outputs = noutput;
  }
  return {{.question = std::move(operation)}, deliver_operation(op, output, noutput, noutput)};
}

/// Programs call it with what an earlier call has left in `noutput`, so it always allocates.
PreparedCall to_query(const char* coll_pset, const char* input_pset, int& op, char*** output, int& noutput) {
  return {{.question = control::QueryChange{job_wide_name(require_non_null(input_pset, "input_pset"))},
           .party = party_of(coll_pset, "query")},
          deliver_operation(op, output, noutput, 0)};
}

PreparedCall to_get_data(const char* coll_pset, const char* pset, char** keys, int nkeys, bool wait,
                         HandleArray<Info> data) {
  using Use = control::UseDictionary::Use;
  const control::Description set = describe_set(require_non_null(pset, "pset"));
  const Info::Entries facts = info_of(set);
  Info::Entries known;
  control::UseDictionary lookup{wait ? Use::wait_for : Use::look_up, dictionary_of(set, pset)};
  for (const std::string& key : strings_of(keys, nkeys, "keys")) {
    const auto fact = std::ranges::find_if(facts, [&](const auto& entry) { return entry.first == key; });
    fact != facts.end() ? known.push_back(*fact) : lookup.entries.push_back({key, {}});
  }
  const auto deliver = [known, data](const control::Reply& reply) {
    Info::Entries entries = known;
    std::ranges::copy(std::get<control::Found>(reply).entries, std::back_inserter(entries));
    data.set(0, publish(make_ref<Info>(entries)));
  };
  return {{.question = std::move(lookup), .party = party_of(coll_pset, "data")}, deliver};
}

}  // namespace

void session_dyn_v2a_psetop(Session& /*session*/, int& op, char** input, int ninput, char*** output,
                            int& noutput, const Info* info) {
  to_operate(op, input, ninput, output, noutput, info).run();
}

void session_dyn_v2a_psetop_nb(Session& session, int& op, char** input, int ninput, char*** output,
                               int& noutput, const Info* info, HandleOf<Request>& request) {
  request = to_operate(op, input, ninput, output, noutput, info).submit(session);
}

void session_dyn_v2a_query_psetop(Session& /*session*/, const char* coll_pset, const char* input_pset,
                                  int& op, char*** output, int& noutput) {
  to_query(coll_pset, input_pset, op, output, noutput).run();
}

void session_dyn_v2a_query_psetop_nb(Session& session, const char* coll_pset, const char* input_pset, int& op,
                                     char*** output, int& noutput, HandleOf<Request>& request) {
  request = to_query(coll_pset, input_pset, op, output, noutput).submit(session);
}

void session_get_pset_data(Session& /*session*/, const char* coll_pset, const char* pset, char** keys,
                           int nkeys, bool wait, HandleArray<Info> data) {
  to_get_data(coll_pset, pset, keys, nkeys, wait, data).run();
}

void session_get_pset_data_nb(Session& session, const char* coll_pset, const char* pset, char** keys,
                              int nkeys, bool wait, HandleArray<Info> data, HandleOf<Request>& request) {
  request = to_get_data(coll_pset, pset, keys, nkeys, wait, data).submit(session);
}

void session_set_pset_data(Session& /*session*/, std::string_view pset, const Info& data) {
  const std::string dictionary = dictionary_of(describe_set(pset), pset);
  inquire(
      {.question = control::UseDictionary{control::UseDictionary::Use::replace, dictionary, data.entries()}});
}

void session_dyn_finalize_psetop(Session& /*session*/, const char* pset) {
  inquire({.question = control::FinishChange{job_wide_name(require_non_null(pset, "pset"))}});
}

}  // namespace ductile::mpi
