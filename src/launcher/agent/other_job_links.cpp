#include "launcher/agent/other_job_links.hpp"

#include <algorithm>

#include "base/error_of.hpp"
#include "base/overloaded.hpp"
#include "control/protocol/job_number.hpp"
#include "control/protocol/link_packets.hpp"
#include "launcher/agent/packed_message.hpp"

namespace ductile::launcher {

using namespace control;

OtherJobLinks::OtherJobLinks(EventLoop& loop, JobNumber own, os::Descriptor claim, Handlers handlers)
    : loop_(loop), own_(own), handlers_(std::move(handlers)), listener_(std::move(claim)) {
  if (listener_) {
    os::start_listening(listener_);
    listener_watch_.emplace(loop, listener_.get(), [this] { accept(); });
  }
}

bool OtherJobLinks::try_to_relay(HostId host, const Said& said) {
  if (!agent::is_for_other_job(said.message, own_)) {
    const auto* withdrawal = std::get_if<Withdraw>(&said.message);
    return withdrawal != nullptr && try_to_withdraw(said.who, withdrawal->ticket);
  }
  const Requester requester{host, said.who};
  const Overloaded take{
      [&](const Ask& ask) {
        std::holds_alternative<ListJobs>(ask.question)
            ? handlers_.tell(requester, Answer{ask.ticket, JobList{list_job_numbers()}}, nullptr)
            : relay(requester, ask);
      },
      [&](const SendNote& request) { relay(requester, request); },
      [&](const Nudge& nudge) {
        if (const auto callee = callees_.find(job_of(nudge.process)); callee != callees_.end()) {
          PackedMessage(said.message).send_unless_waiting(*callee->second.channel);
        }
      },
      [](const auto&) {},
  };
  std::visit(take, said.message);
  return true;
}

bool OtherJobLinks::try_to_withdraw(Incarnation who, Ticket ticket) {
  for (auto& [job, callee] : callees_) {
    for (const auto& [its_ticket, relayed] : callee.relayed) {
      if (relayed.requester.who == who && relayed.ticket == ticket) {
        PackedMessage(FromRank{Withdraw{its_ticket}}).send(*callee.channel);
        return true;
      }
    }
  }
  return false;
}

void OtherJobLinks::answer(ProcessId process, const ToRank& message, PacketChannel::Enclosure enclosed) {
  const auto caller = std::ranges::find(callers_, job_of(process), &Caller::job);
  if (caller == callers_.end()) {
    return;
  }
  const auto* answer = std::get_if<Answer>(&message);
  const auto* visited = answer != nullptr ? std::get_if<Visited>(&answer->reply) : nullptr;
  if (visited != nullptr && !visited->generation && !address_.empty()) {
    PackedMessage(ToRank{HostAddress{address_}}).send(*caller->channel);
  }
  PackedMessage(message, std::move(enclosed)).send(*caller->channel);
}

void OtherJobLinks::tell_all(const ToRank& message) {
  for (Caller& caller : callers_) {
    PackedMessage(message).send(*caller.channel);
  }
}

void OtherJobLinks::accept() {
  while (os::Descriptor socket = os::accept_locally(listener_)) {
    const auto caller = callers_.emplace(callers_.end());
    caller->channel.emplace(loop_, std::move(socket), [this, caller] { serve(caller); });
  }
}

void OtherJobLinks::serve(std::list<Caller>::iterator caller) {
  if (!caller->channel->receive_all([&](os::Packet& packet) { return hear(*caller, packet); })) {
    if (caller->job) {
      handlers_.emit(OtherJobEnded{*caller->job});
    }
    callers_.erase(caller);
  }
}

bool OtherJobLinks::hear(Caller& caller, const os::Packet& packet) {
  FromRank message;
  if (error_of([&] { message = unpack_from_rank(packet); })) {
    return false;
  }
  if (caller.job) {
    handlers_.emit(HeardFromOtherJob{first_process_of(*caller.job), std::move(message)});
    return true;
  }
  const auto* hello = std::get_if<Hello>(&message);
  if (hello != nullptr && hello->version == link_version && job_of(hello->process) != own_) {
    caller.job = job_of(hello->process);
  }
  return caller.job.has_value();
}

void OtherJobLinks::relay(const Requester& requester, Ask ask) {
  const JobNumber job = *ask.job;
  Callee* callee = reach(job);
  if (callee == nullptr) {
    return refuse(requester, ask.ticket,
                  "the other job has ended, or its mpiexec is not on the same host as this job's");
  }
  const Ticket ticket{++tickets_};
  Relayed& relayed = callee->relayed[ticket];
  relayed.requester = requester;
  relayed.ticket = std::exchange(ask.ticket, ticket);
  if (std::holds_alternative<Visit>(ask.question)) {
    callee->is_visited = true;
    handlers_.emit(Visiting{job});
  } else if (std::holds_alternative<UseDictionary>(ask.question)) {
    // A name is sought in every job, and one of them may be stopped.
    relayed.deadline.emplace(loop_, [this, callee, ticket] {
      const auto entry = callee->relayed.extract(ticket);
      refuse(entry.mapped().requester, entry.mapped().ticket, "the other job does not answer");
    });
    relayed.deadline->start(2 * os::second);
  }
  PackedMessage(FromRank{std::move(ask)}).send(*callee->channel);
}

void OtherJobLinks::relay(const Requester& requester, const SendNote& request) {
  // A job that has taken the number since the visit is not the one that is meant.
  const auto callee = callees_.find(job_of(request.note.to.process));
  if (callee == callees_.end() || !callee->second.is_visited) {
    // A rank may get a visitor's invitation before its own visit in return. Its note must not come back then,
    // which would mean that the peer has ended. The transport repeats it.
    const bool is_calling = std::ranges::count(callers_, job_of(request.note.to.process), &Caller::job) > 0;
    if (!is_calling) {
      handlers_.tell(requester, NoteReturned{request.note}, nullptr);
    }
    return;
  }
  callee->second.note_senders[requester.who.process] = requester;
  PackedMessage(FromRank{request}).send(*callee->second.channel);
}

OtherJobLinks::Callee* OtherJobLinks::reach(JobNumber job) {
  if (callees_.contains(job)) {
    // The job may have ended a moment ago, and another have taken its number.
    serve(job);
  }
  if (!callees_.contains(job)) {
    os::Descriptor socket = listener_ ? connect_to_job_number(job) : os::Descriptor();
    if (!socket) {
      return nullptr;
    }
    callees_[job].channel.emplace(loop_, std::move(socket), [this, job] { serve(job); });
    PackedMessage(FromRank{Hello{.process = first_process_of(own_)}}).send(*callees_[job].channel);
  }
  return &callees_[job];
}

void OtherJobLinks::serve(JobNumber job) {
  Callee& callee = callees_.at(job);
  if (callee.channel->receive_all([&](os::Packet& packet) { return hear(callee, packet); })) {
    return;
  }
  for (const auto& [ticket, relayed] : callee.relayed) {
    refuse(relayed.requester, relayed.ticket, "the other job has ended");
  }
  if (callee.is_visited && !callee.has_ended_well) {
    handlers_.emit(FailedInOtherJob{ProcessSet::whole_job(job)});
  }
  handlers_.emit(OtherJobEnded{job});
  callees_.erase(job);
}

bool OtherJobLinks::hear(Callee& callee, os::Packet& packet) {
  ToRank message;
  if (error_of([&] { message = unpack_to_rank(packet); })) {
    return false;
  }
  if (auto* answer = std::get_if<Answer>(&message)) {
    if (const auto entry = callee.relayed.extract(answer->ticket)) {
      answer->ticket = entry.mapped().ticket;
      handlers_.tell(entry.mapped().requester, message, PacketChannel::share(std::move(packet.enclosed)));
    }
  } else if (const auto* failed = std::get_if<Failed>(&message); failed != nullptr && callee.is_visited) {
    handlers_.emit(FailedInOtherJob{failed->processes});
  } else if (const auto* returned = std::get_if<NoteReturned>(&message)) {
    if (const auto sender = callee.note_senders.find(returned->note.from.process);
        sender != callee.note_senders.end()) {
      handlers_.tell(sender->second, message, nullptr);
    }
  } else if (const auto* told = std::get_if<HostAddress>(&message)) {
    handlers_.offer_address(told->address);
  }
  callee.has_ended_well |= std::holds_alternative<VisitedJobEnded>(message);
  return true;
}

void OtherJobLinks::refuse(const Requester& requester, Ticket ticket, const char* reason) {
  handlers_.tell(requester, Answer{ticket, Refusal{ErrorClass::port, reason}}, nullptr);
}

}  // namespace ductile::launcher
