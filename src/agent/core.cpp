#include "agent/core.hpp"

#include <fmt/core.h>

#include <utility>
#include <vector>

#include "base/overloaded.hpp"

namespace ductile::agent {

using namespace control;

bool is_for_other_job(const FromRank& message, JobNumber own_job) {
  const Overloaded judge{
      [&](const Ask& ask) {
        return ask.job.value_or(own_job) != own_job || std::holds_alternative<ListJobs>(ask.question);
      },
      [&](const SendNote& request) { return job_of(request.note.to.process) != own_job; },
      [&](const Nudge& nudge) { return job_of(nudge.process) != own_job; },
      [](const auto&) { return false; },
  };
  return std::visit(judge, message);
}

Core::Core(Settings settings, Host& host)
    : settings_(settings),
      host_(host),
      notes_({[this](ProcessId process, const ToRank& message) { deliver_if_welcomed(process, message); },
              [this](HostId other, const CoreMessage& message) { host_.send_to_core(other, message); }}) {}

void Core::carry_out(const Start& order) {
  batch_failure_ = batch_failure_ ? batch_failure_ : host_.start_process(order);
  if (batch_failure_) {
    return host_.send_to_controller(NotStarted{order.who, *batch_failure_});
  }
  ranks_[order.who.process] = {order.who, host_.has_image_of(order.who.process)};
  notes_.on_started(order.who.process);
  host_.send_to_controller(Started{order.who});
}

void Core::carry_out(const Discard& order) {
  host_.discard_process(order.who);
  dismiss(order.who);
}

void Core::carry_out(const Tell& order) {
  notes_.overhear(order.message);
  if (job_of(order.process) != settings_.job) {
    return host_.answer_other_job(order.process, order.message);
  }
  const bool is_connected = has_link(order.process, Rank::Link::connected);
  if (is_connected &&
      (std::holds_alternative<Welcome>(order.message) || std::holds_alternative<Restored>(order.message))) {
    ranks_.at(order.process).link = Rank::Link::welcomed;
  }
  deliver({&order.process, is_connected ? 1U : 0U}, order.message);
}

void Core::carry_out(const TellAll& order) {
  notes_.overhear(order.message);
  std::vector<ProcessId> recipients;
  for (const auto& [process, rank] : ranks_) {
    if (rank.link == Rank::Link::welcomed && (!order.audience || order.audience->contains(process))) {
      recipients.push_back(process);
    }
  }
  deliver(recipients, order.message);
  const auto* failed = std::get_if<Failed>(&order.message);
  if (failed != nullptr && !failed->is_settled && job_of(*failed->processes.begin()) == settings_.job) {
    host_.tell_other_jobs(order.message);
  }
}

void Core::carry_out(const HostNetwork& order) {
  network_ = order;
  for (const auto& [process, rank] : ranks_) {
    deliver_network(process);
  }
}

void Core::deliver_network(ProcessId process) {
  if (network_ && has_link(process, Rank::Link::welcomed) && ranks_.at(process).takes_network) {
    deliver_if_welcomed(process, *network_);
  }
}

void Core::fail_batch(const Broken& failure) {
  batch_failure_ = failure;
  host_.send_to_controller(failure);
}

void Core::end_batch() {
  batch_failure_.reset();
  notes_.review();
}

bool Core::has_link(ProcessId process, Rank::Link least) const {
  const auto rank = ranks_.find(process);
  return rank != ranks_.end() && rank->second.link >= least;
}

void Core::deliver(std::span<const ProcessId> recipients, const ToRank& message) {
  host_.send_to_ranks(recipients, message);
  if (const Attachment* attachment = attachment_in(message)) {
    for (const ProcessId process : recipients) {
      if (!address_.empty()) {
        deliver_if_welcomed(process, HostAddress{address_});
      }
      deliver_network(process);
      notes_.on_attached(process, attachment->generation);
    }
  }
}

void Core::deliver_if_welcomed(ProcessId process, const ToRank& message) {
  if (has_link(process, Rank::Link::welcomed)) {
    host_.send_to_ranks({&process, 1}, message);
  }
}

void Core::nudge(ProcessId process) {
  if (has_link(process, Rank::Link::welcomed)) {
    host_.nudge(process);
  }
}

std::optional<std::string> Core::find_objection(const Hello& hello) {
  const auto rank = ranks_.find(hello.process);
  const bool is_restored = rank != ranks_.end() && rank->second.is_restored;
  if (hello.version > link_version ||
      hello.version < (is_restored ? settings_.oldest_link_version : link_version)) {
    return fmt::format(
        "the program's Ductile library speaks version {} of the launcher's protocol, but mpiexec speaks "
        "version {}; use the mpiexec that came with the library",
        hello.version, link_version);
  }
  if (rank == ranks_.end() || rank->second.who.started_in != hello.started_in) {
    return fmt::format("the process that was started as rank {} in epoch {} is not in the job",
                       ordinal_of(hello.process), number(hello.started_in));
  }
  rank->second.takes_network = hello.version == link_version;
  return std::nullopt;
}

void Core::on_event(Event event) {
  if (const auto* said = std::get_if<Said>(&event); said != nullptr && try_to_serve(*said)) {
    return;
  }
  if (const auto* connected = std::get_if<Connected>(&event)) {
    ranks_.at(connected->who.process).link = Rank::Link::connected;
  } else if (const auto* disconnected = std::get_if<Disconnected>(&event)) {
    if (const auto rank = ranks_.find(disconnected->who.process); rank != ranks_.end()) {
      rank->second.link = Rank::Link::none;
      note_status(rank->second, std::nullopt);
    }
    notes_.on_detached(disconnected->who.process);
  } else if (std::holds_alternative<Exited>(event) || std::holds_alternative<Killed>(event)) {
    dismiss(*subject_of(event));
  }
  host_.send_to_controller(std::move(event));
}

void Core::dismiss(Incarnation who) {
  if (const auto rank = ranks_.find(who.process); rank != ranks_.end() && rank->second.who == who) {
    ranks_.erase(rank);
    notes_.on_ended(who.process);
  }
}

bool Core::try_to_serve(const Said& said) {
  const auto* ask = std::get_if<Ask>(&said.message);
  if (try_to_pass_to_other_job(said)) {
    return true;
  }
  if (const auto* wanted = std::get_if<Nudge>(&said.message)) {
    wanted->host == settings_.host ? nudge(wanted->process) : host_.send_to_core(wanted->host, *wanted);
  } else if (const auto* request = std::get_if<SendNote>(&said.message)) {
    notes_.send(*request);
  } else if (const auto* status = std::get_if<Status>(&said.message)) {
    note_status(ranks_.at(said.who.process), *status);
  } else if (ask != nullptr && std::holds_alternative<Fetch>(ask->question)) {
    host_.fetch(said.who, ask->ticket, std::get<Fetch>(ask->question));
  } else {
    return false;
  }
  return true;
}

bool Core::try_to_pass_to_other_job(const Said& said) {
  const bool is_for_other = is_for_other_job(said.message, settings_.job);
  // Only mpiexec's host knows whether a question that is withdrawn has gone to another job.
  if (!is_for_other && !std::holds_alternative<Withdraw>(said.message)) {
    return false;
  }
  if (settings_.host == home_host) {
    return host_.try_to_pass_to_other_job(home_host, said);
  }
  host_.send_to_core(home_host, said);
  return is_for_other;
}

void Core::on_message(HostId sender_host, const CoreMessage& message) {
  const Overloaded take{
      [&](const NoteArrived& news) { notes_.receive(sender_host, news.note); },
      [&](const NoteReturned& news) { deliver_if_welcomed(news.note.from.process, news); },
      [&](const Nudge& wanted) { nudge(wanted.process); },
      [&](const Said& said) { host_.try_to_pass_to_other_job(sender_host, said); },
  };
  std::visit(take, message);
}

bool Core::try_to_set_address(const std::string& address) {
  if (!address_.empty()) {
    return false;
  }
  address_ = address;
  carry_out(TellAll{HostAddress{address}});
  return true;
}

void Core::ask_statuses() {
  for (auto& [process, rank] : ranks_) {
    if (rank.link == Rank::Link::welcomed && !std::exchange(rank.owes_status, true)) {
      rank.status.reset();
      ++unanswered_;
      deliver_if_welcomed(process, AskStatus{});
    }
  }
}

void Core::note_status(Rank& rank, std::optional<Status> status) {
  rank.status = std::move(status);
  if (std::exchange(rank.owes_status, false) && --unanswered_ == 0) {
    host_.on_all_statuses();
  }
}

std::optional<Status> Core::status_of(ProcessId process) const {
  const auto rank = ranks_.find(process);
  return rank != ranks_.end() ? rank->second.status : std::nullopt;
}

void Core::clear() {
  ranks_.clear();
  unanswered_ = 0;
  notes_.clear();
  network_.reset();
}

}  // namespace ductile::agent
