#include "control/store/segment_ledger.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/checked.hpp"
#include "base/error.hpp"

namespace ductile::control {
namespace {

/// Sizes come in steps of an eighth, so that data which varies a little fits the same segment.
Bytes segment_size_for(Bytes wanted) {
  return round_up(wanted, std::max(std::bit_floor(wanted) / 8, 4 * kibibyte));
}

}  // namespace

SegmentFile SegmentLedger::lend(const Borrower& borrower, Bytes size) {
  const Usage& usage = usage_[borrower.host];
  const Bytes free = borrower.capacity - std::min(borrower.capacity, usage.allocated - usage.idle);
  if (size == 0 || size > free || segment_size_for(size) > free) {
    fail(ErrorClass::no_mem, "{} bytes do not fit in the store, which has {} of its {} bytes of memory left",
         size, free, borrower.capacity);
  }
  const auto idle = take_idle(borrower, size);
  const SegmentId id = idle ? *idle : allocate(borrower, segment_size_for(size));
  Entry& segment = segments_.at(id);
  latest_lease_ = successor(latest_lease_);
  segment = {
      {segment.size, segment.holders, segment.future_holder, latest_lease_, borrower.process, borrower.epoch},
      1};
  loans_.emplace(borrower.process, id);
  return {id, segment.lease, segment.size};
}

std::optional<SegmentId> SegmentLedger::take_idle(const Borrower& borrower, Bytes size) {
  const auto first_fitting = [size](const auto& index, auto key) -> std::optional<SegmentId> {
    const auto found = index.lower_bound({key, {size, {}}});
    const bool fits = found != index.end() && found->first == key && found->second.first / 2 <= size;
    return fits ? std::optional(found->second.second) : std::nullopt;
  };
  std::optional<SegmentId> id = first_fitting(idle_by_borrower_, borrower.process);
  if (!id || segments_.at(*id).holders.front() != borrower.host) {
    id = first_fitting(idle_by_size_, borrower.host);
  }
  if (id) {
    unindex_as_idle(*id);
  }
  return id;
}

void SegmentLedger::index_as_idle(SegmentId id) {
  const Entry& segment = segments_.at(id);
  const HostId host = segment.holders.front();
  idle_by_age_[{host, segment.idle_since}] = id;
  idle_by_size_.insert({host, {segment.size, id}});
  idle_by_borrower_.insert({segment.borrower, {segment.size, id}});
  usage_[host].idle += segment.size;
}

void SegmentLedger::unindex_as_idle(SegmentId id) {
  const Entry& segment = segments_.at(id);
  const HostId host = segment.holders.front();
  idle_by_age_.erase({host, segment.idle_since});
  idle_by_size_.erase({host, {segment.size, id}});
  idle_by_borrower_.erase({segment.borrower, {segment.size, id}});
  usage_[host].idle -= segment.size;
}

SegmentId SegmentLedger::allocate(const Borrower& borrower, Bytes size) {
  while (usage_[borrower.host].allocated + size > borrower.capacity) {
    scrap_oldest_idle(borrower.host);
  }
  usage_[borrower.host].allocated += size;
  segments_[next_id_] = {{size, {borrower.host}}};
  contents_[borrower.host].insert(next_id_);
  return std::exchange(next_id_, successor(next_id_));
}

std::vector<SegmentId> SegmentLedger::list() const {
  std::vector<SegmentId> ids;
  ids.reserve(segments_.size());
  for (const auto& [id, segment] : segments_) {
    ids.push_back(id);
  }
  return ids;
}

std::optional<SegmentFile> SegmentLedger::find(SegmentId segment) const {
  const auto found = segments_.find(segment);
  if (found == segments_.end()) {
    return std::nullopt;
  }
  return SegmentFile{segment, found->second.lease, found->second.size};
}

bool SegmentLedger::is_lent_to(ProcessId process, const Piece& piece) const {
  return loans_.contains({process, piece.segment}) && segments_.at(piece.segment).lease == piece.lease;
}

void SegmentLedger::release(SegmentId segment) {
  Entry& released = segments_.at(segment);
  if (--released.uses > 0) {
    return;
  }
  if (!released.is_reusable) {
    return scrap(segment);
  }
  released.idle_since = ++idle_clock_;
  index_as_idle(segment);
  // Keep about as much idle as is in use, since the next commit is likely to need as much as the last.
  const HostId host = released.holders.front();
  const Usage& usage = usage_[host];
  while (usage.idle > (usage.allocated - usage.idle) * 5 / 4 + 4 * mebibyte) {
    scrap_oldest_idle(host);
  }
}

void SegmentLedger::take_back(ProcessId borrower, SegmentId segment) {
  if (loans_.erase({borrower, segment}) > 0) {
    release(segment);
  }
}

void SegmentLedger::take_back_older(ProcessId borrower, Epoch epoch) {
  for (const SegmentId segment : loans_of(borrower)) {
    if (segments_.at(segment).epoch < epoch) {
      take_back(borrower, segment);
    }
  }
}

void SegmentLedger::write_off(ProcessId borrower) {
  for (const SegmentId segment : loans_of(borrower)) {
    segments_.at(segment).is_reusable = false;
    take_back(borrower, segment);
  }
}

std::vector<SegmentId> SegmentLedger::loans_of(ProcessId borrower) const {
  std::vector<SegmentId> segments;
  for (auto loan = loans_.lower_bound({borrower, {}}); loan != loans_.end() && loan->first == borrower;
       ++loan) {
    segments.push_back(loan->second);
  }
  return segments;
}

void SegmentLedger::scrap_idle() {
  while (!idle_by_age_.empty()) {
    scrap_oldest_idle(idle_by_age_.begin()->first.first);
  }
}

void SegmentLedger::scrap_oldest_idle(HostId host) {
  const SegmentId segment = idle_by_age_.lower_bound({host, 0})->second;
  unindex_as_idle(segment);
  scrap(segment);
}

void SegmentLedger::scrap(SegmentId segment) {
  drop_future_holder(segment);
  for (const HostId host : holders_of(segment)) {
    out_.emit(Scrap{segment, host});
  }
  set_holders(segment, {});
  segments_.erase(segment);
}

std::vector<HostId> SegmentLedger::copies_of(SegmentId segment) const {
  const Entry& found = segments_.at(segment);
  std::vector<HostId> hosts(found.holders.begin() + (found.holders.empty() ? 0 : 1), found.holders.end());
  if (found.future_holder) {
    hosts.push_back(*found.future_holder);
  }
  return hosts;
}

std::set<SegmentId> SegmentLedger::list_on(HostId host) const {
  return has_any_on(host) ? contents_.at(host) : std::set<SegmentId>();
}

void SegmentLedger::unindex_from_host(SegmentId segment, HostId host) {
  std::set<SegmentId>& segments = contents_.at(host);
  segments.erase(segment);
  if (segments.empty()) {
    contents_.erase(host);
    out_.notify(HostMayBeFree{host});
  }
}

void SegmentLedger::add_holder(SegmentId segment, HostId host) {
  segments_.at(segment).holders.push_back(host);
  contents_[host].insert(segment);
}

void SegmentLedger::set_future_holder(SegmentId segment, HostId host) {
  segments_.at(segment).future_holder = host;
  contents_[host].insert(segment);
}

void SegmentLedger::confirm_future_holder(SegmentId segment) {
  if (const auto future_holder = std::exchange(segments_.at(segment).future_holder, std::nullopt)) {
    add_holder(segment, *future_holder);
  }
}

void SegmentLedger::drop_future_holder(SegmentId segment) {
  if (const auto future_holder = std::exchange(segments_.at(segment).future_holder, std::nullopt)) {
    out_.emit(Scrap{segment, *future_holder});
    unindex_from_host(segment, *future_holder);
  }
}

void SegmentLedger::drop_holder(SegmentId segment, HostId host) {
  std::vector<HostId> holders = holders_of(segment);
  if (std::erase(holders, host) > 0) {
    set_holders(segment, std::move(holders));
    out_.emit(Scrap{segment, host});
  }
}

void SegmentLedger::set_holders(SegmentId segment, std::vector<HostId> holders) {
  Entry& moved = segments_.at(segment);
  if (!moved.holders.empty()) {
    usage_[moved.holders.front()].allocated -= moved.size;
  }
  for (const HostId host : std::exchange(moved.holders, std::move(holders))) {
    unindex_from_host(segment, host);
  }
  for (const HostId host : moved.holders) {
    contents_[host].insert(segment);
  }
  if (!moved.holders.empty()) {
    usage_[moved.holders.front()].allocated += moved.size;
  }
  // Copies from the segment's old place may still be on their way, and would land in a new loan.
  moved.is_reusable = false;
}

saved::Segments SegmentLedger::save() const {
  return {{segments_.begin(), segments_.end()}, loans_, next_id_, latest_lease_};
}

void SegmentLedger::load(const saved::Segments& saved) {
  for (const auto& [id, segment] : saved.segments) {
    segments_[id] = {segment};
    if (!segment.holders.empty()) {
      usage_[segment.holders.front()].allocated += segment.size;
      contents_[segment.holders.front()].insert(id);
    }
    for (const HostId host : copies_of(id)) {
      contents_[host].insert(id);
    }
    if (segment.idle_since != 0) {
      idle_clock_ = std::max(idle_clock_, segment.idle_since);
      index_as_idle(id);
    }
  }
  loans_ = saved.loans;
  for (const auto& [borrower, segment] : loans_) {
    retain(segment);
  }
  next_id_ = saved.next_id;
  latest_lease_ = saved.latest_lease;
}

}  // namespace ductile::control
