#include "launcher/output/job_output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/function_ref.hpp"
#include "launcher/options/output_patterns.hpp"
#include "launcher/output/output_writer.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

constexpr Bytes max_backlog = 256 * kibibyte;

bool is_same_file(int first, int second) {
  struct stat one {};
  struct stat other {};
  return ::fstat(first, &one) == 0 && ::fstat(second, &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

os::Descriptor copy_of(int descriptor) {
  return os::Descriptor(os::check(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "copy a descriptor"));
}

}  // namespace

struct JobOutput::Sink {
  Sink(JobOutput& owner, std::string sink_name, os::Descriptor file)
      : name(std::move(sink_name)),
        writer(owner.loop_, std::move(file), [this, &owner] { owner.on_progress(*this); }),
        ticker(owner.loop_, [this, &owner] {
          if (!owner.is_held_) {
            merger.tick();
            pass_on(*this);
          }
        }) {}

  bool is_backed_up() const { return writer.backlog() > max_backlog; }

  std::string name;
  LineMerger merger;
  OutputWriter writer;
  Timer ticker;

  bool failure_told = false;
};

class JobOutput::MergedFeed final : public Feed {
 public:
  MergedFeed(JobOutput& owner, const PatternValues& values)
      : owner_(owner), key_(values.process, values.stream) {
    for (Sink* sink : owner.sinks_for(values)) {
      outlets_.emplace_back(
          sink, sink->merger.add(expand_pattern(owner.options_.tag, values), owner.options_.has_time_stamps));
    }
    owner.feeds_[key_] = this;
  }

  ~MergedFeed() override {
    for_each_outlet([](LineMerger& merger, LineMerger::Source source) { merger.remove(source); });
    if (const auto newest = owner_.feeds_.find(key_);
        newest != owner_.feeds_.end() && newest->second == this) {
      owner_.feeds_.erase(newest);
    }
  }

  UnfinishedLine unfinished_line() const {
    const auto& [sink, source] = outlets_.front();
    LineMerger::Fragment fragment = sink->merger.fragment_of(source);
    // A line on standard error does not count as shown, since the launcher's message that the job stops is
    // going to break it.
    return {key_.first, key_.second, std::move(fragment.text),
            fragment.is_open && sink != owner_.standard_error_};
  }

  void drop_unfinished_line() {
    for_each_outlet([](LineMerger& merger, LineMerger::Source source) { merger.drop_fragment(source); });
  }

  void continue_line(const std::string& shown) {
    for_each_outlet(
        [&](LineMerger& merger, LineMerger::Source source) { merger.continue_line(source, shown); });
  }

  void take(std::string_view text) override {
    for_each_outlet([text](LineMerger& merger, LineMerger::Source source) { merger.feed(source, text); });
  }

  void flush() override {
    for_each_outlet([](LineMerger& merger, LineMerger::Source source) { merger.flush(source); });
  }

  bool is_backed_up() const override {
    return std::ranges::any_of(outlets_, [](const auto& outlet) { return outlet.first->is_backed_up(); });
  }

 private:
  void for_each_outlet(FunctionRef<void(LineMerger&, LineMerger::Source)> work) {
    for (const auto& [sink, source] : outlets_) {
      work(sink->merger, source);
      pass_on(*sink);
    }
  }

  JobOutput& owner_;
  std::pair<ProcessId, Stream> key_;
  std::vector<std::pair<Sink*, LineMerger::Source>> outlets_;
};

JobOutput::JobOutput(EventLoop& loop, OutputOptions options, std::string host, std::uint32_t job_size,
                     FailureHandler failed)
    : loop_(loop),
      options_(std::move(options)),

      job_size_(job_size),
      failed_(std::move(failed)),
      pipes_(loop, [this, host = std::move(host)](ProcessId process, Stream stream) {
        return open_feed(process, stream, host);
      }) {
  standard_output_ = &sinks_.emplace_back(*this, "standard output", copy_of(STDOUT_FILENO));
  // Lines stay whole on a terminal or after 2>&1 only if both streams go through one merger.
  standard_error_ = is_same_file(STDOUT_FILENO, STDERR_FILENO)
                        ? standard_output_
                        : &sinks_.emplace_back(*this, "standard error", copy_of(STDERR_FILENO));
  own_lines_ = standard_error_->merger.add("mpiexec: ");
}

JobOutput::~JobOutput() = default;

std::unique_ptr<Feed> JobOutput::open_feed(ProcessId process, Stream stream, const std::string& host) {
  if (auto begun = begun_.extract({process, stream})) {
    return std::move(begun.mapped());
  }
  return std::make_unique<MergedFeed>(*this, PatternValues{process, stream, host, job_size_});
}

void JobOutput::set_held(bool is_held) {
  is_held_ = is_held;
  std::ranges::for_each(sinks_, pass_on);
}

std::vector<UnfinishedLine> JobOutput::list_unfinished_lines() const {
  std::vector<UnfinishedLine> lines;
  for (const auto& [key, feed] : feeds_) {
    if (UnfinishedLine line = feed->unfinished_line(); !line.text.empty()) {
      lines.push_back(std::move(line));
    }
  }
  return lines;
}

void JobOutput::drop_unfinished_lines(ProcessId process) {
  for (const Stream stream : {Stream::output, Stream::error}) {
    if (const auto feed = feeds_.find({process, stream}); feed != feeds_.end()) {
      feed->second->drop_unfinished_line();
    }
  }
}

void JobOutput::begin_line(const UnfinishedLine& line, const std::string& host) {
  auto feed = std::make_unique<MergedFeed>(*this, PatternValues{line.process, line.stream, host, job_size_});
  line.is_shown ? feed->continue_line(line.text) : feed->take(line.text);
  begun_[{line.process, line.stream}] = std::move(feed);
}

JobOutput::FileSizes JobOutput::list_file_sizes() const {
  FileSizes sizes;
  for (const std::string& path : file_paths_) {
    if (std::error_code absent; std::filesystem::is_regular_file(path, absent)) {
      sizes[path] = std::filesystem::file_size(path, absent);
    }
  }
  return sizes;
}

JobOutput::FileSizes JobOutput::plan_file_sizes(FileSizes saved) const {
  for (const std::string& path : options_.appends ? std::set<std::string>() : file_paths_) {
    saved.try_emplace(path, 0);
  }
  return saved;
}

void JobOutput::continue_files(const FileSizes& saved) {
  for (const auto& [path, size] : saved) {
    file_paths_.insert(path);
  }
  for (const auto& [path, sink] : files_) {
    sink->merger.forget_open_line();
  }
}

bool JobOutput::goes_to_file(Stream stream) const {
  const bool is_output = stream == Stream::output || options_.merge_streams;
  return !(is_output ? options_.output_pattern : options_.error_pattern).empty();
}

bool JobOutput::is_backed_up() const {
  return std::ranges::any_of(sinks_, &Sink::is_backed_up);
}

void JobOutput::report(std::string_view text) {
  standard_error_->merger.feed(own_lines_, fmt::format("{}\n", text));
  pass_on(*standard_error_);
}

bool JobOutput::is_written() const {
  return std::all_of(sinks_.begin(), sinks_.end(), [](const Sink& sink) {
    return sink.writer.backlog() == 0 && (sink.writer.error() == 0 || sink.failure_told);
  });
}

JobOutput::Sink& JobOutput::file_sink(const std::string& path) {
  Sink*& sink = files_[path];
  if (sink == nullptr) {
    // If this fails, so does `open` below, with the better message.
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
    const std::string action = fmt::format("create the output file '{}'", path);
    const bool is_new =
        file_paths_.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored))
            .second;
    // A return to a checkpoint may cut the file while it is open.
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (is_new && !options_.appends ? O_TRUNC : 0);
    os::Descriptor file(os::check(::open(path.c_str(), flags, 0666), action));
    sink = &sinks_.emplace_back(*this, fmt::format("'{}'", path), std::move(file));
  }
  return *sink;
}

std::vector<JobOutput::Sink*> JobOutput::sinks_for(PatternValues values) {
  const Stream stream = values.stream = options_.merge_streams ? Stream::output : values.stream;
  const std::string& pattern = stream == Stream::output ? options_.output_pattern : options_.error_pattern;
  std::vector<Sink*> sinks;
  if (!pattern.empty()) {
    sinks.push_back(&file_sink(expand_pattern(pattern, values)));
  }
  if (pattern.empty() || options_.copy_files_to_streams) {
    sinks.push_back(stream == Stream::output ? standard_output_ : standard_error_);
  }
  return sinks;
}

void JobOutput::pass_on(Sink& sink) {
  sink.writer.write(sink.merger.take());
  if (sink.merger.needs_ticks() && !sink.ticker.running() && !sink.is_backed_up()) {
    sink.ticker.start(LineMerger::tick_length);
  }
}

void JobOutput::on_progress(Sink& sink) {
  if (!sink.is_backed_up()) {
    pipes_.resume();
    pass_on(sink);
  }
  if (sink.writer.error() != 0 && !std::exchange(sink.failure_told, true)) {
    failed_(sink.name, sink.writer.error());
  }
}

}  // namespace ductile::launcher
