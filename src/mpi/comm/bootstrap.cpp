#include "mpi/comm/bootstrap.hpp"

#include <algorithm>

#include "mpi/binding/abi_profile.hpp"
#include "mpi/job/process.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

/// Both get the same, and it is not that of a group of the two.
ContextId context_of_pair(ContextId context, Address one, Address other) {
  context = derive_context(context, pair_salt);
  return derive_context(derive_context(context, key_of(std::min(one, other))), key_of(std::max(one, other)));
}

Members only(Address address) {
  return make_ref<messaging::Roster>(std::span(&address, 1));
}

}  // namespace

ContextId mint_context(LocalMember& home) {
  // A replacement has its predecessor's address, and counts from the start.
  const Epoch birth = this_process().welcome().epoch;
  const ContextId minter = derive_context(derive_context(minted_root, key_of(home.address())), number(birth));
  return derive_context(minter, home.next_minted_number());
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

Bootstrap::Bootstrap(LocalMember& home, ContextId tag, const Members& members, ContextId parent)
    : team_{&home.endpoint(), derive_context(tag, *members), members->rank_of(home.address()).value(),
            members, nullptr},
      health_(home.endpoint().contexts(), team_.context, members, nullptr, parent) {}

Bootstrap::Bootstrap(LocalMember& home, ContextId tag, Address other, ContextId parent)
    : team_{&home.endpoint(), context_of_pair(tag, home.address(), other), 0, only(home.address()),
            only(other)},
      health_(home.endpoint().contexts(), team_.context, team_.local, team_.remote, parent) {}

}  // namespace ductile::mpi
