#include "control/cluster/storage.hpp"

#include <gtest/gtest.h>

#include "control/cluster/launcher.hpp"

namespace ductile::control::simulated {
namespace {

/// Of each four processes, those that are on one host share a window.
std::vector<ProcessSet> find_bundles(const Membership& members) {
  std::map<std::pair<HostId, std::uint32_t>, ProcessSet> windows;
  for (const auto& [process, member] : members.all()) {
    windows[{member.host, ordinal_of(process) / 4}].append(process);
  }
  std::vector<ProcessSet> bundles;
  for (const auto& [key, window] : windows) {
    if (window.size() > 1) {
      bundles.push_back(window);
    }
  }
  return bundles;
}

}  // namespace

void Storage::carry_out(const StorageOrder& order) {
  using Step = StorageOrder::Step;
  if (order.step == Step::suspend) {
    attempt_ = order.attempt;
    is_disturbed_ = false;
  } else if (order.step == Step::write) {
    EXPECT_FALSE(is_disturbed_) << "a snapshot counts a message as delivered that no image has";
    write();
  } else if (order.step == Step::commit) {
    is_commit_due_ = true;
    commit_if_due();
  } else if (order.step == Step::release) {
    abandon();
  }
  if (order.step == Step::suspend || order.step == Step::release || order.step == Step::finish_restart) {
    for (const HostId host : launcher_.hosts()) {
      launcher_.order(host, {order});
    }
  }
}

void Storage::write() {
  draft_ = {launcher_.take_snapshot(), launcher_.alarms()};
  draft_->bundles = find_bundles(launcher_.controller().members());
  const SegmentLedger& ledger = launcher_.controller().segments();
  std::map<HostId, std::vector<SegmentId>> segments;
  for (const SegmentId segment : ledger.list()) {
    if (!ledger.holders_of(segment).empty()) {
      segments[ledger.holders_of(segment).front()].push_back(segment);
    }
  }
  unsaved_ = launcher_.hosts();
  for (const HostId host : unsaved_) {
    launcher_.order(host, {StorageOrder{StorageOrder::Step::write, attempt_}, segments[host]});
  }
}

void Storage::save(Attempt attempt, const Image& image) {
  if (draft_ && attempt == attempt_) {
    draft_->images[image.who.process] = image;
  }
}

void Storage::save(Attempt attempt, SegmentId segment, const Memory& memory) {
  if (draft_ && attempt == attempt_) {
    draft_->segments[segment] = memory;
  }
}

void Storage::note_saved(HostId host, Attempt attempt) {
  if (attempt == attempt_ && unsaved_.erase(host) > 0) {
    commit_if_due();
  }
}

void Storage::forget(HostId host) {
  if (unsaved_.contains(host)) {
    launcher_.emit(StorageNews{attempt_, StorageNews::Outcome::disturbed});
  }
}

void Storage::commit_if_due() {
  if (unsaved_.empty() && std::exchange(is_commit_due_, false)) {
    ASSERT_TRUE(draft_);
    latest_ = std::exchange(draft_, std::nullopt);
    launcher_.witness().note_checkpoint();
    // Other events may come first.
    launcher_.timeline().after(launcher_.timeline().delay() * 4, [this, abandoned = abandoned_] {
      if (abandoned == abandoned_) {
        launcher_.deliver(StorageNews{attempt_, StorageNews::Outcome::committed, {}, latest_->bundles});
      }
    });
  }
}

void Storage::abandon() {
  ++abandoned_;
  draft_.reset();
  unsaved_.clear();
  is_commit_due_ = false;
}

}  // namespace ductile::control::simulated
