#include "control/resize/group_barriers.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ductile::control {
namespace {

/// A group without a version goes with any.
bool versions_differ(const Meet& one, const Meet& other) {
  return one.version != 0 && other.version != 0 && one.version != other.version;
}

/// MPIX_ERR_PSET_VERSION tells the program to try again with a newer version, so it needs a versioned group.
ErrorClass error_for(const Meet& terms, ErrorClass usual) {
  return usual == ErrorClass::pset_version && terms.version == 0 ? ErrorClass::proc_failed : usual;
}

/// Why a barrier with these terms cannot count on a process that waits with the other terms, or an empty
/// string.
std::string mismatch(const Meet& terms, ProcessId process, const Meet& others) {
  const auto rank = terms.members.index_of(process);
  if (!rank || terms.tag != others.tag || !versions_differ(terms, others)) {
    return {};
  }
  return fmt::format("the group is from version {}, and its rank {} waits with version {}", terms.version,
                     *rank, others.version);
}

std::string describe_loss(const Meet& terms, ProcessId gone) {
  const auto rank = terms.members.index_of(gone);
  return rank ? fmt::format("rank {} of the group has ended", *rank) : "";
}

}  // namespace

void GroupBarriers::arrive(const Asker& asker, const Meet& request) {
  const auto is_its_own = [&](const Barrier& open) {
    return !versions_differ(open.terms, request) && open.terms.members == request.members &&
           open.terms.tag == request.tag && !open.waiters.contains(asker.process);
  };
  // The request is judged before any barrier is refused. So if each of two needs a waiter of the other, both
  // fail.
  auto barrier = std::ranges::find_if(open_, is_its_own);
  const bool is_judged = barrier != open_.end() && barrier->terms.version >= request.version;
  const std::string obstacle = is_judged ? "" : obstacle_to(request);
  refuse_where([&](const Barrier& open) { return mismatch(open.terms, asker.process, request); },
               ErrorClass::pset_version);
  if (!obstacle.empty()) {
    return out_.refuse(asker, error_for(request, ErrorClass::pset_version), obstacle);
  }
  barrier = std::ranges::find_if(open_, is_its_own);
  if (barrier == open_.end()) {
    barrier = open_.insert(open_.end(), {request});
  }
  barrier->waiters[asker.process] = asker.ticket;
  barrier->terms.version = std::max(barrier->terms.version, request.version);
  if (barrier->waiters.size() == request.members.size()) {
    const Admitted admitted{.round = rounds_.next_number()};
    for (const auto& [process, ticket] : barrier->waiters) {
      out_.answer({process, ticket}, admitted);
    }
    members_.note_shared_communicator(request.members);
    open_.erase(barrier);
  }
}

void GroupBarriers::note_gone(ProcessId process) {
  refuse_where([&](const Barrier& open) { return describe_loss(open.terms, process); },
               ErrorClass::pset_version);
}

std::string GroupBarriers::obstacle_to(const Meet& terms) const {
  for (const Barrier& other : open_) {
    if (other.terms.tag != terms.tag || !versions_differ(other.terms, terms)) {
      continue;
    }
    for (const auto& [process, ticket] : other.waiters) {
      if (terms.members.contains(process)) {
        return mismatch(terms, process, other.terms);
      }
    }
  }
  for (const ProcessId process : terms.members) {
    if (members_.is_gone(process)) {
      return describe_loss(terms, process);
    }
  }
  return {};
}

void GroupBarriers::refuse_where(FunctionRef<std::string(const Barrier&)> reason_for,
                                 ErrorClass error_class) {
  for (Barrier& barrier : open_) {
    if (const std::string reason = reason_for(barrier); !reason.empty()) {
      for (const auto& [process, ticket] : std::exchange(barrier.waiters, {})) {
        out_.refuse({process, ticket}, error_for(barrier.terms, error_class), reason);
      }
    }
  }
  std::erase_if(open_, [](const Barrier& barrier) { return barrier.waiters.empty(); });
}

bool GroupBarriers::withdraw(const Askers& askers) {
  bool was_waiting = false;
  for (Barrier& barrier : open_) {
    was_waiting |= withdraw_from(barrier.waiters, askers);
  }
  std::erase_if(open_, [](const Barrier& barrier) { return barrier.waiters.empty(); });
  return was_waiting;
}

void GroupBarriers::time_out(const Asker& asker) {
  const auto reason_for = [&](const Barrier& open) -> std::string {
    return is_among(asker, open.waiters) ? "not all members of the group came in time" : "";
  };
  refuse_where(reason_for, ErrorClass::timeout);
}

}  // namespace ductile::control
