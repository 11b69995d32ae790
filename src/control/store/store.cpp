#include "control/store/store.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace ductile::control {
namespace {

/// Where processes have put the same range they have put the same bytes, so any one of them will do.
std::vector<Piece> without_overlaps(std::vector<Piece> pieces) {
  std::ranges::sort(pieces, {}, &Piece::offset);
  std::vector<Piece> disjoint;
  for (const Piece& piece : pieces) {
    const std::uint64_t covered = disjoint.empty() ? 0 : disjoint.back().end();
    if (piece.end() > covered) {
      disjoint.push_back(piece.between(covered, piece.end()));
    }
  }
  return disjoint;
}

std::set<SegmentId> segments_of(const std::vector<Piece>& pieces) {
  std::set<SegmentId> segments;
  for (const Piece& piece : pieces) {
    segments.insert(piece.segment);
  }
  return segments;
}

}  // namespace

void Store::commit(const saved::Gathering& gathering) {
  std::map<std::string, std::vector<Piece>> drafts;
  bool is_sound = true;
  for (const auto& [asker, question] : gathering.entries) {
    for (const auto& [name, pieces] : std::get<Commit>(question).drafts) {
      for (const Piece& piece : pieces) {
        is_sound = is_sound && ledger_.is_lent_to(asker.process, piece);
      }
      std::ranges::copy(pieces, std::back_inserter(drafts[name]));
    }
  }
  for (auto draft = drafts.begin(); is_sound && draft != drafts.end(); ++draft) {
    replace(draft->first, without_overlaps(std::move(draft->second)));
  }
  for (const auto& [asker, question] : gathering.entries) {
    out_.answer(
        asker, is_sound ? Reply{} : Refusal{ErrorClass::intern, "a rank has put data in memory not its own"});
  }
  // The loans end after the answers, since giving memory back to the system takes time.
  for (const auto& [asker, question] : gathering.entries) {
    end_loans(asker.process, std::get<Commit>(question));
  }
}

void Store::end_loans(ProcessId asker, const Commit& commit) {
  for (const SegmentId segment : commit.returned) {
    ledger_.take_back(asker, segment);
  }
}

void Store::replace(const std::string& name, std::vector<Piece> pieces) {
  for (const SegmentId segment : segments_of(pieces)) {
    ledger_.retain(segment);
  }
  for (const SegmentId segment : segments_of(std::exchange(names_[name], std::move(pieces)))) {
    ledger_.release(segment);
  }
}

Location Store::locate(const Locate& request, HostId host) const {
  const auto found = names_.find(request.name);
  if (found == names_.end()) {
    return {};
  }
  const std::vector<Piece>& pieces = found->second;
  Location location{pieces.empty() ? 0 : pieces.back().end()};
  const std::uint64_t end = request.offset + request.size;
  auto piece =
      std::ranges::partition_point(pieces, [&](const Piece& early) { return early.end() <= request.offset; });
  for (std::uint64_t next = request.offset; next < end; next = piece++->end()) {
    if (piece == pieces.end() || piece->offset > next) {
      fail(ErrorClass::arg, "nobody has put byte {} of '{}', which has {} bytes", next, request.name,
           *location.size);
    }
    const std::vector<HostId>& holders = ledger_.holders_of(piece->segment);
    if (holders.empty()) {
      fail(ErrorClass::store_lost, "byte {} of '{}' has been lost with every host that held it", next,
           request.name);
    }
    location.pieces.push_back(piece->between(next, end));
    location.sources.push_back(std::ranges::count(holders, host) > 0 ? std::nullopt
                                                                     : std::optional(holders.front()));
  }
  return location;
}

SegmentFile Store::lend(ProcessId borrower, Bytes size) {
  const HostId host = job_.members[borrower].host;
  // In a job on several hosts, half of a host's capacity is for copies from the others.
  const Bytes capacity = job_.host(host).store_capacity / (job_.is_spread() ? 2 : 1);
  const SegmentFile file = ledger_.lend({borrower, job_.region.epoch(), host, capacity}, size);
  replication_.add_second_holder(file.segment);
  return file;
}

Reply Store::open(SegmentId segment, HostId host) const {
  const auto file = ledger_.find(segment);
  return file && std::ranges::count(ledger_.holders_of(segment), host) > 0 ? Reply{*file} : Reply{};
}

void Store::lose_host(HostId host) {
  ledger_.scrap_idle();
  for (const SegmentId segment : ledger_.list_on(host)) {
    ledger_.drop_holder(segment, host);
  }
  replication_.start_over();
}

SegmentsByHost Store::follow_movers(const ProcessSet& movers) {
  ledger_.scrap_idle();
  SegmentsByHost moved;
  for (const ProcessId process : movers) {
    const HostId host = job_.members[process].host;
    for (const SegmentId segment : ledger_.loans_of(process)) {
      ledger_.drop_future_holder(segment);
      // The old host keeps the segment until two other hosts have it.
      std::vector<HostId> holders = ledger_.holders_of(segment);
      std::erase(holders, host);
      holders.insert(holders.begin(), host);
      ledger_.set_holders(segment, std::move(holders));
      moved[host].push_back(segment);
    }
  }
  replication_.start_over();
  return moved;
}

SegmentsByHost Store::follow_restart(const std::map<HostId, HostId>& heirs) {
  ledger_.scrap_idle();
  std::map<SegmentId, HostId> places;
  for (const SegmentId segment : ledger_.list()) {
    ledger_.drop_future_holder(segment);
    if (!ledger_.holders_of(segment).empty()) {
      places[segment] = heirs.at(ledger_.holders_of(segment).front());
    }
  }
  for (const auto& [process, member] : job_.members.all()) {
    for (const SegmentId segment : ledger_.loans_of(process)) {
      places[segment] = member.host;
    }
  }
  SegmentsByHost moved;
  for (const auto& [segment, host] : places) {
    ledger_.set_holders(segment, {host});
    moved[host].push_back(segment);
  }
  replication_.start_over();
  return moved;
}

void Store::load(const saved::Store& saved) {
  ledger_.load(saved.segments);
  names_ = saved.names;
  for (const auto& [name, pieces] : names_) {
    for (const SegmentId segment : segments_of(pieces)) {
      ledger_.retain(segment);
    }
  }
  replication_.load(saved.uncopied_commits);
}

}  // namespace ductile::control
