#pragma once

#include <map>
#include <optional>
#include <string>

#include "launcher/common/json.hpp"
#include "launcher/report/history.hpp"
#include "launcher/report/rank_timeline.hpp"

namespace ductile::launcher {

/// Builds the History of one job from its events. It ignores unknown events, which later releases may write.
class HistoryBuilder {
 public:
  explicit HistoryBuilder(std::string job) : history_{std::move(job)} {}

  /// Whether the event starts another job of the same name.
  bool is_over_at(const Json& event) const;
  void add_event(const Json& event);
  History finish();

 private:
  using Kind = Incident::Kind;

  void on_start(const Json& event);
  void on_end(const Json& event);
  void on_failure(const Json& event);
  void on_fault(const Json& event);
  void on_recovery(const Json& event);
  void on_recovered(const Json& event);
  void on_resizing(const Json& event);
  void on_resize(const Json& event);
  void on_resized(const Json& event);
  void on_checkpoint(const Json& event);
  void on_restart(const Json& event);
  void on_restored(const Json& event);
  void on_evacuating(const Json& event);
  void on_evacuated(const Json& event);

  /// For a recovery or restart: returns the time of the first failure that has caused it, if any has.
  std::optional<double> take_causes(const Json& event);
  /// For the files of the first release, whose events do not name the ranks that have failed.
  RankTimeline::Ranks guess_causes() const;
  void note(Kind kind, std::string text);
  /// Begins an incident. If one of that kind is under way already, it only gets the new text.
  void begin(Kind kind, double time, std::string text);
  void conclude(Kind kind);
  void leave_unfinished(Kind kind, double time);
  void conclude_all(double time);

  History history_;
  RankTimeline timeline_;
  double now_ = 0;
  double time_before_ = 0;
  /// When the present launcher began.
  double launched_ = 0;
  /// When each rank has failed since the latest recovery, restart or checkpoint.
  std::map<std::uint32_t, double> failure_times_;
  /// A resize that a rollback is about to make.
  std::optional<std::string> forced_change_;
  std::optional<double> resize_asked_at_;
  std::map<Kind, Incident> under_way_;
};

}  // namespace ductile::launcher
