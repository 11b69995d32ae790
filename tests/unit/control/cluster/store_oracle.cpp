#include "control/cluster/store_oracle.hpp"

#include <gtest/gtest.h>

namespace ductile::control::simulated {
namespace {

bool has_one_host(const Launcher& launcher) {
  return std::ranges::count_if(launcher.controller().plan().hosts, &Host::is_usable) < 2;
}

void check_copies_of(const std::vector<Piece>& pieces, int wanted, const Launcher& launcher) {
  for (const Piece& piece : pieces) {
    int copies = 0;
    for (const auto& [host, agent] : launcher.agents()) {
      if (agent->segments().contains(piece.segment) && agent->segments().at(piece.segment)->has(piece)) {
        copies += host == home_host ? 2 : 1;
      }
    }
    EXPECT_GE(copies, wanted) << "segment " << number(piece.segment) << " is not redundant";
  }
}

}  // namespace

void StoreOracle::note_single_copies() {
  for (auto& [text, name] : names_) {
    name.losses = std::max(name.losses, 1);
  }
}

void StoreOracle::note_event(const Event& event, const Launcher& launcher) {
  had_one_host_ = has_one_host(launcher);
  if (had_one_host_) {
    note_single_copies();
  }
  const auto* said = std::get_if<Said>(&event);
  if (const auto* ask = said != nullptr ? std::get_if<Ask>(&said->message) : nullptr) {
    asked_[{said->who.process, ask->ticket}] = *ask;
  }
}

void StoreOracle::note_record(const std::string& event) {
  for (auto& [text, name] : names_) {
    if (event == "host_lost") {
      ++name.losses;
    } else if (event == "store_redundant" && !name.may_be_lost()) {
      name.losses = 0;
    }
  }
}

void StoreOracle::note_actions(const Actions& actions, const Launcher& launcher, Marks& marks) {
  std::vector<Piece> pieces;
  for (const Action& action : actions) {
    if (const auto* record = std::get_if<Record>(&action)) {
      note_record(record->event);
    }
    const auto* tell = std::get_if<Tell>(&action);
    const auto* answer = tell != nullptr ? std::get_if<Answer>(&tell->message) : nullptr;
    if (answer == nullptr) {
      continue;
    }
    const Ask ask = std::move(asked_.at({tell->process, answer->ticket}));
    asked_.erase({tell->process, answer->ticket});
    note_answer(ask, answer->reply, marks);
    if (const auto* commit = std::get_if<Commit>(&ask.question);
        commit != nullptr && std::holds_alternative<Done>(answer->reply)) {
      pieces.push_back(commit->drafts.front().second.front());
      if (pieces.size() == ask.party->processes.size()) {
        std::ranges::sort(pieces, {}, &Piece::offset);
        check_copies_of(pieces, had_one_host_ || has_one_host(launcher) ? 1 : 2, launcher);
        names_[commit->drafts.front().first] = {std::exchange(pieces, {}), had_one_host_ ? 1 : 0};
      }
    }
  }
  EXPECT_TRUE(pieces.empty()) << "a commit succeeds for some only";
}

void StoreOracle::note_answer(const Ask& ask, const Reply& reply, Marks& marks) const {
  const auto* request = std::get_if<Locate>(&ask.question);
  if (request == nullptr) {
    return;
  }
  const Name name = names_.contains(request->name) ? names_.at(request->name) : Name{};
  if (const auto* location = std::get_if<Location>(&reply)) {
    ASSERT_EQ(location->size.value_or(0), name.pieces.size()) << "a reader does not get the last commit";
    for (const Piece& piece : location->pieces) {
      const Piece& committed = name.pieces.at(piece.offset);
      EXPECT_TRUE(piece.lease == committed.lease && piece.position == committed.position)
          << "a reader does not get the last commit";
    }
    marks["read after a loss"] += name.losses > 0 ? 1 : 0;
  } else if (std::get<Refusal>(reply).error_class == ErrorClass::store_lost) {
    EXPECT_TRUE(name.may_be_lost()) << "the store is lost with one host";
    ++marks["store lost"];
  } else {
    EXPECT_GT(request->size, name.pieces.size());
  }
}

void StoreOracle::check_redundancy(const Launcher& launcher) const {
  for (const auto& [text, name] : names_) {
    if (!name.may_be_lost()) {
      check_copies_of(name.pieces, has_one_host(launcher) ? 1 : 2, launcher);
    }
  }
}

void StoreOracle::check_for_leaks(const Launcher& launcher) {
  for (const auto& [host, agent] : launcher.agents()) {
    for (const auto& [segment, memory] : agent->segments()) {
      EXPECT_TRUE(launcher.controller().segments().is_on(segment, host)) << "a host keeps a segment for ever";
    }
  }
}

}  // namespace ductile::control::simulated
