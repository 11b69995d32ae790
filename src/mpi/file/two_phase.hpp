#pragma once

#include <optional>
#include <vector>

#include "collective/schedule/planner.hpp"
#include "mpi/file/aggregator.hpp"
#include "mpi/file/stripe_plan.hpp"
#include "mpi/file/transfer.hpp"

namespace ductile::mpi::io {

/// One rank's part in a collective access. Where the ranks' runs are short and interleave, a few aggregators
/// collect them and move whole stripes of the file. A round is:
///
///   announce  each rank tells each how many runs it has for it, where its next data lies, and of any error
///   describe  the runs go to the aggregators
///   move      the data goes to or comes from their images, which are written after that or read before
///
/// The next round starts at the lowest of those offsets, so stretches without data cost nothing. A last
/// announcement tells every rank that the file has its data, or that an aggregator has failed.
class TwoPhase final : public messaging::Task {
 public:
  /// Whether a collective access has any need of this. All ranks get the same answer.
  static bool serves(const File& file);

  explicit TwoPhase(FileTransfer& transfer) : transfer_(transfer), comm_(*transfer.file->comm) {}

  /// The caller holds no Access.
  void start();
  /// What went wrong, once it is complete.
  const std::optional<Error>& error() const { return error_; }

 private:
  struct Announcement {
    Displacement next_offset = nowhere;
    std::uint32_t runs = 0;
    ErrorClass error = ErrorClass::success;
  };

  /// This rank's data in one aggregator's stripe.
  struct StripeShare {
    Rank aggregator;
    Bytes size;
    std::vector<StripeRuns> runs;
  };

  bool advance() override;

  // The steps. Each that leaves more to do sets `next_step_`.
  void summarise();
  void choose();
  void announce();
  void describe();
  void move();
  void conclude_round();

  void add_share(Displacement stripe);
  collective::Planner new_exchange();
  /// Runs slow or blocking work with the endpoint unlocked, and keeps its error.
  void run_unlocked(FunctionRef<void()> work);
  bool is_write() const { return transfer_.direction == Direction::write; }

  FileTransfer& transfer_;
  Comm& comm_;
  Tag tag_ = 0;
  /// What is done once the messages under way have arrived. Null at the end.
  void (TwoPhase::*next_step_)() = &TwoPhase::summarise;
  std::optional<collective::Schedule> exchange_;
  std::optional<Error> error_;

  Summary own_summary_;
  std::vector<Summary> summaries_;
  StripePlan plan_{};
  /// What is not yet part of any round.
  Bytes position_ = 0;
  Bytes size_left_ = 0;

  /// The lowest offset of this round's data at any rank, and of the next one's.
  Displacement round_offset_ = nowhere;
  Displacement next_offset_ = nowhere;
  std::vector<Announcement> sent_announcements_;
  std::vector<Announcement> received_announcements_;
  std::vector<StripeShare> shares_;
  Bytes round_size_ = 0;

  Displacement own_stripe_ = 0;
  std::vector<StripeRuns> collected_runs_;
  Aggregator aggregator_;
};

}  // namespace ductile::mpi::io
