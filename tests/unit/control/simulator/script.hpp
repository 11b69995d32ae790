#pragma once

#include <csignal>
#include <utility>

#include "control/controller.hpp"
#include "control/simulator/transcript.hpp"

namespace ductile::control {

/// Plays the ranks' part. Each step returns the transcript of what the controller ordered.
class Script {
 public:
  explicit Script(std::uint32_t size, Limits limits = {}) : controller_(plan_for(size, limits)) {
    note(controller_.start());
  }

  Incarnation who(std::uint32_t rank) const { return controller_.members()[ProcessId{rank}].who; }
  std::string event(const Event& event) { return note(controller_.handle(event)); }
  std::string hello(std::uint32_t rank) { return event(Connected{who(rank)}); }
  std::string say(std::uint32_t rank, FromRank message) { return event(Said{who(rank), std::move(message)}); }
  std::string ask(std::uint32_t rank, Question question, std::optional<Party> party = {}) {
    ticket_ = successor(ticket_);
    return say(rank, Ask{ticket_, controller_.epoch(), std::move(question), std::move(party)});
  }
  /// The latest reply to any rank.
  const Reply& reply() const { return reply_; }
  std::string hang_up(std::uint32_t rank) { return event(Disconnected{who(rank)}); }
  std::string exit(std::uint32_t rank, int code) {
    hang_up(rank);
    return event(Exited{who(rank), code});
  }
  std::string kill(std::uint32_t rank, int signal = SIGKILL) {
    hang_up(rank);
    return event(Killed{who(rank), signal});
  }

  /// Reports that a new process has started, and connects it.
  void arrive(std::uint32_t rank) {
    event(Started{who(rank)});
    hello(rank);
  }

  /// Connects the ranks that have not yet connected, and lets all enter the Reinit region.
  std::string open_region() {
    connect_all();
    std::string last;
    for (std::uint32_t rank = 0; rank < controller_.members().size(); ++rank) {
      last = say(rank, EnterRegion{controller_.epoch()});
    }
    return last;
  }

  void connect_all() {
    for (const auto& [process, member] : controller_.members().all()) {
      if (member.phase == Phase::started) {
        event(Connected{member.who});
      }
    }
  }

  std::string ring_alarms() {
    std::string text;
    for (const Alarm& alarm : std::exchange(alarms_, {})) {
      text += event(alarm);
    }
    return text;
  }

  bool reported(std::string_view text) const { return reports_.find(text) != std::string::npos; }
  /// The members of a set, as "0 1 4". Rank 0 asks.
  std::string members_of(std::string_view set) {
    ask(0, Describe{std::string(set)});
    return describe(std::get<Description>(reply_).members);
  }
  std::uint32_t rounds() const { return controller_.completed_rounds(); }

 private:
  std::string note(const Actions& actions) {
    for (const Action& action : actions) {
      if (const auto* alarm = std::get_if<Alarm>(&action)) {
        alarms_.push_back(*alarm);
      } else if (const auto* report = std::get_if<Report>(&action)) {
        reports_ += report->text + '\n';
      } else if (const auto* tell = std::get_if<Tell>(&action);
                 tell != nullptr && std::holds_alternative<Answer>(tell->message)) {
        reply_ = std::get<Answer>(tell->message).reply;
      }
    }
    return transcript(actions);
  }

  Controller controller_;
  std::vector<Alarm> alarms_;
  std::string reports_;
  Ticket ticket_{};
  Reply reply_;
};

}  // namespace ductile::control
