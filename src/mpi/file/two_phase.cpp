#include "mpi/file/two_phase.hpp"

#include "base/error_of.hpp"
#include "collective/collectives.hpp"
#include "mpi/file/tuning.hpp"
#include "mpi/job/hosts.hpp"

namespace ductile::mpi::io {
namespace {

template <class Item>
datatype::Buffer buffer_of(std::span<const Item> items) {
  return {items.data(), items.size_bytes()};
}

}  // namespace

// Atomic accesses are left out because they lock their whole extents, and registered representations because
// the program's conversion functions must not run after the call has returned.
bool TwoPhase::serves(const File& file) {
  return file.comm->size() > 1 && !file.is_atomic && file.hints.aggregation != Aggregation::never &&
         file.view->representation().kind != Representation::Kind::registered;
}

void TwoPhase::start() {
  const messaging::Access access(comm_.endpoint());
  tag_ = comm_.sequence().next();
  ++transfer_.file->collectives_under_way;
  access->start(*this);
}

bool TwoPhase::advance() {
  while (!exchange_ || exchange_->is_complete()) {
    if (const std::optional<Error> broken = exchange_ ? exchange_->error() : std::nullopt) {
      error_ = broken;
      next_step_ = nullptr;
    }
    exchange_.reset();
    if (next_step_ == nullptr) {
      --transfer_.file->collectives_under_way;
      return true;
    }
    (this->*std::exchange(next_step_, nullptr))();
    if (exchange_) {
      exchange_->start_from_task();
    }
  }
  return false;
}

// All exchanges share one tag, because messages between two ranks match in order.
collective::Planner TwoPhase::new_exchange() {
  exchange_.emplace(comm_.team(), tag_).task = this;
  return collective::Planner::among_peers(*exchange_, comm_.team());
}

void TwoPhase::run_unlocked(FunctionRef<void()> work) {
  messaging::Access::run_outside(comm_.endpoint(), [&] { error_ = error_of(work); });
}

void TwoPhase::summarise() {
  const View& view = *transfer_.view;
  position_ = transfer_.position;
  size_left_ = transfer_.payload.size();
  if (size_left_ > 0) {
    own_summary_ = {view.extent_of(position_, size_left_), size_left_, view.runs_in(size_left_),
                    view.ascends(position_, size_left_) ? 0U : 1U};
  }
  own_summary_.host = current_host();
  summaries_.resize(comm_.size());
  collective::plan_allgather(new_exchange().schedule(), comm_.team(), {&own_summary_, sizeof(Summary)},
                             {summaries_.data(), sizeof(Summary)});
  next_step_ = &TwoPhase::choose;
}

void TwoPhase::choose() {
  const std::optional<StripePlan> plan = StripePlan::choose(summaries_, transfer_.file->hints);
  if (!plan) {
    run_unlocked([&] { transfer_.run_alone(); });
    return;
  }
  if (!is_write()) {
    run_unlocked([&] {
      size_left_ = transfer_.view->size_before(transfer_.file->storage.size(), position_, size_left_);
    });
  }
  ++the_file_statistics.aggregated_accesses;
  plan_ = *plan;
  next_offset_ = plan_.first_offset;
  received_announcements_.resize(comm_.size());
  announce();
}

void TwoPhase::announce() {
  round_offset_ = next_offset_;
  sent_announcements_.assign(comm_.size(), {});
  shares_.clear();
  round_size_ = 0;
  for (Count index = 0; index < std::ssize(plan_.aggregators) && round_offset_ != nowhere; ++index) {
    add_share(plan_.start_of_stripe_with(round_offset_) + index * plan_.stripe_size);
  }
  const Displacement own_next = size_left_ > 0 ? transfer_.view->offset_of(position_) : nowhere;
  for (Announcement& announcement : sent_announcements_) {
    announcement.next_offset = own_next;
    announcement.error = error_ ? error_->error_class() : ErrorClass::success;
  }
  collective::plan_alltoall(new_exchange().schedule(), comm_.team(),
                            {sent_announcements_.data(), sizeof(Announcement)},
                            {received_announcements_.data(), sizeof(Announcement)});
  next_step_ = &TwoPhase::describe;
}

void TwoPhase::add_share(Displacement stripe) {
  const Rank aggregator = plan_.aggregator_of(stripe);
  if (aggregator == comm_.rank()) {
    own_stripe_ = stripe;
  }
  const Bytes most = std::min(size_left_, static_cast<Bytes>(plan_.stripe_size));
  const Bytes size = transfer_.view->size_before(stripe + plan_.stripe_size, position_, most);
  if (size == 0) {
    return;
  }
  StripeShare& share = shares_.emplace_back(StripeShare{aggregator, size});
  transfer_.view->for_each(position_, size, [&](const datatype::StridedBlocks& runs) {
    share.runs.push_back({static_cast<std::uint32_t>(runs.offset - stripe),
                          static_cast<std::uint32_t>(runs.size), static_cast<std::uint32_t>(runs.count),
                          static_cast<std::uint32_t>(runs.count > 1 ? runs.stride : 0)});
    return true;
  });
  sent_announcements_[aggregator].runs = static_cast<std::uint32_t>(share.runs.size());
  position_ += size;
  size_left_ -= size;
  round_size_ += size;
}

void TwoPhase::describe() {
  std::size_t all_runs = 0;
  next_offset_ = nowhere;
  for (Rank rank = 0; rank < comm_.size(); ++rank) {
    if (received_announcements_[rank].error != ErrorClass::success && !error_) {
      error_.emplace(received_announcements_[rank].error,
                     fmt::format("rank {} could not {} its part of '{}'", rank, is_write() ? "write" : "read",
                                 transfer_.file->name));
    }
    all_runs += received_announcements_[rank].runs;
    next_offset_ = std::min(next_offset_, received_announcements_[rank].next_offset);
  }
  if (error_ || round_offset_ == nowhere) {
    return;
  }
  collected_runs_.resize(all_runs);
  const collective::Planner planner = new_exchange();
  std::span<const StripeRuns> room = collected_runs_;
  for (Rank rank = 0; !room.empty(); room = room.subspan(received_announcements_[rank++].runs)) {
    if (received_announcements_[rank].runs > 0) {
      planner.receive(rank, buffer_of(room.first(received_announcements_[rank].runs)));
    }
  }
  for (const StripeShare& share : shares_) {
    planner.send(share.aggregator, buffer_of<StripeRuns>(share.runs));
  }
  next_step_ = &TwoPhase::move;
}

void TwoPhase::move() {
  if (!collected_runs_.empty()) {
    aggregator_.begin(own_stripe_, collected_runs_);
    if (!is_write()) {
      run_unlocked([&] { aggregator_.read(*transfer_.file); });
    }
  }
  const collective::Planner planner = new_exchange();
  std::span piece = is_write() ? transfer_.payload.take(round_size_) : transfer_.payload.room(round_size_);
  for (const StripeShare& share : shares_) {
    const datatype::Buffer part(piece.data(), share.size);
    is_write() ? planner.send(share.aggregator, part) : planner.receive(share.aggregator, part);
    piece = piece.subspan(share.size);
  }
  std::span<const StripeRuns> runs = collected_runs_;
  for (Rank rank = 0; !runs.empty(); runs = runs.subspan(received_announcements_[rank++].runs)) {
    if (received_announcements_[rank].runs > 0) {
      const datatype::LayoutRef layout =
          Aggregator::layout_of(runs.first(received_announcements_[rank].runs));
      const datatype::Buffer part(aggregator_.image(), 1, *layout);
      is_write() ? planner.receive(rank, part) : planner.send(rank, part);
    }
  }
  next_step_ = &TwoPhase::conclude_round;
}

void TwoPhase::conclude_round() {
  if (!is_write()) {
    transfer_.payload.fill(round_size_);
  } else if (!collected_runs_.empty()) {
    run_unlocked([&] { aggregator_.write(*transfer_.file); });
  }
  announce();
}

}  // namespace ductile::mpi::io
