#include "mpi/comm/bootstrap.hpp"

#include <algorithm>

#include "mpi/binding/abi_profile.hpp"
#include "mpi/job/process.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

/// Both members get the same context, and it differs from that of a group made of the two.
ContextId context_of_pair(ContextId context, Address one, Address other) {
  context = derive_context(context, pair_salt);
  return derive_context(derive_context(context, key_of(std::min(one, other))), key_of(std::max(one, other)));
}

Members only(Address address) {
  return make_ref<messaging::Roster>(std::span(&address, 1));
}

}  // namespace

ContextId make_unique_context(LocalMember& local_member) {
  // A replacement has its predecessor's address, and counts from the start.
  const Epoch birth = this_process().welcome().epoch;
  const ContextId maker =
      derive_context(derive_context(unique_root, key_of(local_member.address())), number(birth));
  return derive_context(maker, local_member.next_unique_number());
}

ContextId context_of_tag(const Comm& comm, Tag tag) {
  if (tag < 0) {
    fail(ErrorClass::tag, "tag is {}, and must not be negative", the_abi->tag_to_abi(tag));
  }
  return derive_context(derive_context(comm.context(), tag_salt), tag);
}

void require_valid_stringtag(std::string_view stringtag) {
  if (stringtag.size() >= the_abi->max_stringtag) {
    fail(ErrorClass::arg, "stringtag has {} characters, and may have at most {}", stringtag.size(),
         the_abi->max_stringtag - 1);
  }
}

ContextId context_of_tag(std::string_view stringtag) {
  require_valid_stringtag(stringtag);
  return derive_context(stringtag_root, stringtag);
}

BootstrapTeam::BootstrapTeam(LocalMember& local_member, ContextId tag, const Members& members,
                             ContextId parent)
    : team_{&local_member.endpoint(), derive_context(tag, *members),
            members->rank_of(local_member.address()).value(), members, nullptr},
      failure_state_(local_member.endpoint().contexts(), team_.context, members, nullptr, parent) {}

BootstrapTeam::BootstrapTeam(LocalMember& local_member, ContextId tag, Address other, ContextId parent)
    : team_{&local_member.endpoint(), context_of_pair(tag, local_member.address(), other), 0,
            only(local_member.address()), only(other)},
      failure_state_(local_member.endpoint().contexts(), team_.context, team_.local, team_.remote, parent) {}

}  // namespace ductile::mpi
