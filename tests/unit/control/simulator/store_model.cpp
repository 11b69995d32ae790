#include "control/simulator/store_model.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

namespace ductile::control {

void StoreModel::observe(const Actions& actions, Simulation& simulation) {
  // What a commit replaces may be scrapped before it is answered.
  for (const auto& [asker, reply] : answers_in(actions)) {
    if (const auto commit = asked.extract(asker); commit && std::holds_alternative<Done>(*reply)) {
      if (std::exchange(committed, commit.mapped().first) != commit.mapped().first) {
        needed.clear();
      }
      needed.insert(commit.mapped().second);
    } else if (const auto* file = std::get_if<SegmentFile>(reply)) {
      EXPECT_FALSE(needed.contains(file->segment)) << "committed data is lent";
      simulation.reach(segments.contains(file->segment) ? "segment lent again" : "segment made");
    }
  }
  for (const Action& action : actions) {
    if (const auto* scrap = std::get_if<Scrap>(&action)) {
      EXPECT_FALSE(needed.contains(scrap->segment)) << "committed data is scrapped";
      segments[scrap->segment].lease = {};
      simulation.reach("segment scrapped");
    } else if (const auto* start = std::get_if<Start>(&action)) {
      std::erase_if(asked, [&](const auto& entry) { return entry.first.process == start->who.process; });
    }
  }
}

void StoreUser::put_and_commit(Stamp stamp, const Party& party, const Continuation& next) {
  if (borrowed_) {
    return commit(stamp, party, next);
  }
  const Bytes size = simulation().one_in(4) ? mebibyte : 64 * kibibyte;
  ask({.question = Borrow{size}}, [=, this](const Reply& reply) {
    borrowed_ = std::get<SegmentFile>(reply);
    position_ = 0;
    StoreModel::Memory& memory = store_.segments[borrowed_->segment];
    EXPECT_FALSE(memory.writer != nullptr && memory.writer->is_alive()) << "two write in one segment";
    memory = {borrowed_->lease, {}, this};
    later([=, this] { commit(stamp, party, next); });
  });
}

void StoreUser::commit(Stamp stamp, const Party& party, const Continuation& next) {
  const SegmentId segment = borrowed_->segment;
  StoreModel::Memory& memory = store_.segments[segment];
  EXPECT_TRUE(memory.lease == borrowed_->lease || is_discarded()) << "a borrower has lost its segment";
  Commit request;
  for (const char* name : {"a", "b"}) {
    memory.contents[position_] = stamp;
    request.drafts.push_back(
        {name, {{*party.processes.index_of(id()), 1, segment, borrowed_->lease, position_++}}});
  }
  if (!simulation().one_in(3)) {
    request.returned.push_back(segment);
    drop_puts();
  }
  store_.sizes[stamp] = party.processes.size();
  const Ticket ticket = ask({.question = request, .party = party}, [=, this](const Reply& reply) {
    if (std::holds_alternative<Done>(reply)) {
      store_.known = std::max(store_.known, stamp);
    }
    next(reply);
  });
  if (!is_discarded()) {
    store_.asked[{id(), ticket}] = {stamp, segment};
  }
}

void StoreUser::drop_puts() {
  if (borrowed_) {
    store_.segments[borrowed_->segment].writer = nullptr;
    borrowed_.reset();
  }
}

void StoreUser::get(const Step& next) {
  const char* name = simulation().one_in(2) ? "a" : "b";
  const Stamp known = store_.known;
  const Stamp latest = store_.committed;
  const std::uint32_t size = latest != 0 ? store_.sizes.at(latest) : 0;
  ask({.question = Locate{name, 0, size}}, [=, this](const Reply& reply) {
    const auto* location = std::get_if<Location>(&reply);
    const auto stamp = location != nullptr ? read(*location) : std::nullopt;
    if (!stamp) {
      EXPECT_GT(store_.committed, latest) << "committed data cannot be read";
      return get(next);
    }
    EXPECT_GE(*stamp, known) << "a commit is not visible";
    EXPECT_TRUE(*stamp == 0 || location->size == store_.sizes.at(*stamp));
    store_.known = std::max(store_.known, *stamp);
    next();
  });
}

std::optional<Stamp> StoreUser::read(const Location& location) const {
  Stamp stamp = 0;
  for (const Piece& piece : location.pieces) {
    const StoreModel::Memory& memory = store_.segments.at(piece.segment);
    if (memory.lease != piece.lease) {
      return std::nullopt;
    }
    const Stamp found = memory.contents.at(piece.position);
    EXPECT_TRUE(stamp == 0 || stamp == found) << "a name holds parts of two commits";
    stamp = found;
  }
  return stamp;
}

}  // namespace ductile::control
