#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/loop/event_loop.hpp"
#include "launcher/options/options.hpp"
#include "launcher/options/output_patterns.hpp"
#include "launcher/output/line_merger.hpp"
#include "launcher/output/rank_pipes.hpp"
#include "launcher/output/unfinished_line.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// Carries what the ranks print to the launcher's own streams or to files.
class JobOutput : Pinned {
 public:
  /// Gets the name of a destination that can no longer be written, and the errno.
  using FailureHandler = std::function<void(const std::string&, int)>;

  JobOutput(EventLoop& loop, OutputOptions options, std::string host, std::uint32_t job_size,
            FailureHandler failed);
  ~JobOutput();

  /// The pipes of this host's ranks.
  RankPipes& pipes() { return pipes_; }
  std::unique_ptr<Feed> open_feed(ProcessId process, Stream stream, const std::string& host);
  /// Whether any reader lags.
  bool is_backed_up() const;

  /// While the ranks are parked, their silence does not make a line a prompt.
  void set_held(bool is_held);
  std::vector<UnfinishedLine> list_unfinished_lines() const;
  /// Drops the lines of a process that is going to be restored from a checkpoint that has them.
  void drop_unfinished_lines(ProcessId process);
  /// Resumes a saved unfinished line, for a process that is about to be restored on that host.
  void begin_line(const UnfinishedLine& line, const std::string& host);
  /// Shows the lines from `begin_line` whose processes have printed nothing more.
  void end_begun_lines() { begun_.clear(); }

  /// The sizes of the files that the ranks' output goes to or has gone to, by their absolute paths.
  using FileSizes = std::map<std::string, std::uint64_t>;
  FileSizes list_file_sizes() const;
  /// The sizes that the files must get for a return to a checkpoint that has `saved`. A file that has been
  /// opened since becomes empty.
  FileSizes plan_file_sizes(FileSizes saved) const;
  /// Call this once the files have been cut back. The files in `saved` are appended to when they are opened,
  /// and others are emptied.
  void continue_files(const FileSizes& saved);
  bool goes_to_file(Stream stream) const;

  /// Prints a line of the launcher's own on standard error.
  void report(std::string_view text);

  /// Whether everything has been written, or the failure to write it has been reported.
  bool is_written() const;

 private:
  struct Sink;
  class MergedFeed;

  Sink& file_sink(const std::string& path);
  std::vector<Sink*> sinks_for(PatternValues values);
  static void pass_on(Sink& sink);
  void on_progress(Sink& sink);

  EventLoop& loop_;
  OutputOptions options_;

  std::uint32_t job_size_;
  FailureHandler failed_;
  std::list<Sink> sinks_;
  std::map<std::string, Sink*> files_;
  std::set<std::string> file_paths_;
  Sink* standard_output_;
  Sink* standard_error_;
  LineMerger::Source own_lines_{};
  bool is_held_ = false;
  /// The newest feed of each stream.
  std::map<std::pair<ProcessId, Stream>, MergedFeed*> feeds_;
  std::map<std::pair<ProcessId, Stream>, std::unique_ptr<Feed>> begun_;
  RankPipes pipes_;
};

}  // namespace ductile::launcher
