#include "control/store/replication.hpp"

#include <algorithm>

#include "control/membership/placement.hpp"

namespace ductile::control {
namespace {

bool is_safe_on(const std::vector<HostId>& holders, const JobView& job) {
  const auto stays = [&](HostId host) { return !job.is_leaving(host); };
  return std::ranges::count_if(holders, stays) >= 2 ||
         (std::ranges::count(holders, home_host) > 0 && stays(home_host));
}

}  // namespace

std::optional<HostId> Replication::find_partner(const std::vector<HostId>& holders) {
  while (!is_safe_on(holders, job_)) {
    const std::optional<HostId> partner = host_for_copy(holders, job_);
    if (!partner) {
      has_unreplicated_ = true;
      break;
    }
    resources_.use(*partner);
    // The partner is already a holder if it was about to leave. Now it stays, which may be enough.
    if (std::ranges::count(holders, *partner) == 0) {
      return partner;
    }
  }
  return std::nullopt;
}

void Replication::add_second_holder(SegmentId segment) {
  // Nothing in the segment is committed, so any host has all that it needs.
  if (const auto partner =
          ledger_.future_holder_of(segment) ? std::nullopt : find_partner(ledger_.holders_of(segment))) {
    ledger_.add_holder(segment, *partner);
  }
}

CopyId Replication::order(Copy copy, std::optional<Asker> owner) {
  const CopyId id = copy.id = CopyId{++copies_ordered_};
  pending_[id] = {copy.segment.segment, copy.to, owner};
  by_target_.emplace(copy.to, id);
  pending_repairs_ += owner ? 0 : 1;
  out_.emit(std::move(copy));
  return id;
}

Replication::PendingCopy Replication::take_pending(CopyId id) {
  const PendingCopy copy = pending_.extract(id).mapped();
  by_target_.erase({copy.to, id});
  pending_repairs_ -= copy.owner ? 0 : 1;
  return copy;
}

void Replication::copy_pieces(CommitPart part) {
  const Asker asker = part.asker;
  std::map<SegmentId, std::vector<std::pair<Bytes, Bytes>>> ranges;
  for (const auto& [name, pieces] : part.commit.drafts) {
    for (const Piece& piece : pieces) {
      if (ledger_.is_lent_to(asker.process, piece) && !ledger_.copies_of(piece.segment).empty()) {
        ranges[piece.segment].emplace_back(piece.position, piece.size);
      }
    }
  }
  WaitingPart& waiting = waiting_[asker] = {std::move(part)};
  for (const auto& [segment, its_ranges] : ranges) {
    for (const HostId target : ledger_.copies_of(segment)) {
      waiting.awaited.insert(order(
          {{}, ledger_.holders_of(segment).front(), target, *ledger_.find(segment), its_ranges}, asker));
    }
  }
  if (waiting.awaited.empty()) {
    copied_.insert(asker);
  }
}

std::vector<Replication::CommitPart> Replication::take_copied() {
  std::vector<CommitPart> parts;
  if (pending_repairs_ == 0 && !must_start_over_) {
    for (const Asker& asker : std::exchange(copied_, {})) {
      parts.push_back(std::move(waiting_.extract(asker).mapped().part));
    }
  }
  return parts;
}

std::vector<Replication::CommitPart> Replication::withdraw(const Askers& askers) {
  std::vector<CommitPart> withdrawn;
  for (const Asker& asker : askers.among(waiting_)) {
    WaitingPart waiting = std::move(waiting_.extract(asker).mapped());
    for (const CopyId id : waiting.awaited) {
      take_pending(id);
    }
    copied_.erase(asker);
    withdrawn.push_back(std::move(waiting.part));
  }
  return withdrawn;
}

void Replication::on(const Copied& news) {
  constexpr os::Nanoseconds pause = 100 * os::millisecond;
  const auto copy = pending_.find(news.id);
  if (copy == pending_.end()) {
    return;
  }
  if (news.has_worked || !ledger_.is_on(copy->second.segment, copy->second.to)) {
    finish(news.id);
  } else {
    // Try again after a pause, by when the copy's source is likely to have been given up as lost.
    out_.set_alarm_once(Alarm::Concern::uncopied, pause);
  }
}

void Replication::write_off_copies_to(HostId host) {
  for (auto next = by_target_.lower_bound({host, {}}); next != by_target_.end() && next->first == host;
       next = by_target_.lower_bound({host, {}})) {
    finish(next->second);
  }
}

void Replication::finish(CopyId id) {
  const PendingCopy copy = take_pending(id);
  if (copy.owner) {
    WaitingPart& waiting = waiting_.at(*copy.owner);
    waiting.awaited.erase(id);
    if (waiting.awaited.empty()) {
      copied_.insert(*copy.owner);
    }
    return;
  }
  ledger_.scrap_idle();
  if (ledger_.find(copy.segment)) {
    ledger_.confirm_future_holder(copy.segment);
    repair(copy.segment);
  }
  if (pending_repairs_ == 0 && !has_unreplicated_) {
    out_.record("store_redundant");
  }
}

void Replication::start_over() {
  must_start_over_ = true;
  pending_.clear();
  by_target_.clear();
  pending_repairs_ = 0;
  for (auto& [asker, waiting] : waiting_) {
    waiting.awaited.clear();
  }
}

void Replication::review() {
  if (!must_start_over_ && !must_check_all_ && leaving_.empty()) {
    return;
  }
  // Idle segments hold nothing, and would only keep a host from leaving.
  ledger_.scrap_idle();
  if (must_start_over_) {
    // Copies may have been ordered for new commits since `start_over` was called.
    start_over();
  }
  if (std::exchange(must_check_all_, false) || must_start_over_) {
    has_unreplicated_ = false;
    for (const SegmentId segment : ledger_.list()) {
      if (must_start_over_) {
        ledger_.drop_future_holder(segment);
      }
      repair(segment);
    }
  }
  for (const HostId host : std::exchange(leaving_, {})) {
    for (const SegmentId segment : ledger_.list_on(host)) {
      repair(segment);
    }
  }
  if (std::exchange(must_start_over_, false)) {
    copied_.clear();
    for (auto& [asker, waiting] : std::exchange(waiting_, {})) {
      copy_pieces(std::move(waiting.part));
    }
  }
}

void Replication::repair(SegmentId segment) {
  const std::vector<HostId> holders = ledger_.holders_of(segment);
  if (holders.empty() || ledger_.future_holder_of(segment)) {
    return;
  }
  const auto is_leaving = [&](HostId host) { return job_.is_leaving(host); };
  if (const auto partner = find_partner(holders)) {
    const SegmentFile file = *ledger_.find(segment);
    ledger_.set_future_holder(segment, *partner);
    order({{}, holders.front(), *partner, file, {{0, file.size}}}, std::nullopt);
  } else if (!std::ranges::all_of(holders, is_leaving)) {
    for (const HostId host : holders) {
      if (is_leaving(host)) {
        ledger_.drop_holder(segment, host);
      }
    }
  }
}

std::vector<Replication::CommitPart> Replication::save() const {
  std::vector<CommitPart> parts;
  for (const auto& [asker, waiting] : waiting_) {
    parts.push_back(waiting.part);
  }
  return parts;
}

void Replication::load(const std::vector<CommitPart>& parts) {
  for (const CommitPart& part : parts) {
    waiting_[part.asker] = {part};
  }
}

}  // namespace ductile::control
