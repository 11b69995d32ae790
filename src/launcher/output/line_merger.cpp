#include "launcher/output/line_merger.hpp"

#include <array>
#include <ctime>
#include <utility>

namespace ductile::launcher {

std::string LineMerger::Stream::line_start() const {
  if (!is_stamped) {
    return tag;
  }
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "[%F %T] ", ::localtime_r(&now, &parts));
  return stamp.data() + tag;
}

LineMerger::Source LineMerger::add(std::string tag, bool is_stamped) {
  streams_[next_] = {std::move(tag), is_stamped};
  return std::exchange(next_, successor(next_));
}

void LineMerger::feed(Source source, std::string_view text) {
  constexpr Bytes stdio_buffer = 4 * kibibyte;
  Stream& stream = streams_.at(source);
  stream.silent_ticks = 0;
  stream.cut_by_buffering = text.size() % stdio_buffer == 0;
  for (auto newline = text.find('\n'); newline != std::string_view::npos; newline = text.find('\n')) {
    add_line_end(source, stream, text.substr(0, newline + 1));
    text.remove_prefix(newline + 1);
  }
  stream.unfinished += text;
  if (open_line_ == source || stream.unfinished.size() > max_kept_line) {
    show_unfinished(source, stream);
  }
  if (waiting_.size() > max_waiting) {
    break_open_line();
  }
  needs_ticks_ = needs_ticks_ || !stream.unfinished.empty() || !waiting_.empty();
}

void LineMerger::flush(Source source) {
  Stream& stream = streams_.at(source);
  if (others_wait_ && open_line_ != source && !stream.unfinished.empty()) {
    feed(source, "\n");
  }
  show_unfinished(source, stream);
  if (open_line_ == source) {
    others_wait_ = false;
    if (!waiting_.empty()) {
      break_open_line();
    }
  }
}

void LineMerger::remove(Source source) {
  flush(source);
  streams_.erase(source);
}

LineMerger::Fragment LineMerger::fragment_of(Source source) const {
  const Stream& stream = streams_.at(source);
  return {(stream.shown.size() < max_kept_line ? stream.shown : "") + stream.unfinished,
          open_line_ == source && waiting_.empty()};
}

void LineMerger::continue_line(Source source, std::string shown) {
  streams_.at(source).shown = std::move(shown);
  open_line_ = source;
  others_wait_ = true;
}

void LineMerger::tick() {
  if (!waiting_.empty() && ++waited_ticks_ >= ticks_before_breaking) {
    break_open_line();
  }
  needs_ticks_ = !waiting_.empty();
  for (auto& [source, stream] : streams_) {
    if (stream.unfinished.empty() || stream.cut_by_buffering) {
      continue;
    }
    if (++stream.silent_ticks >= ticks_before_showing && !others_wait_) {
      show_unfinished(source, stream);
    } else {
      needs_ticks_ = true;
    }
  }
}

void LineMerger::add_line_end(Source source, Stream& stream, std::string_view end) {
  stream.shown.clear();
  if (open_line_ == source) {
    merged_ += end;
    release_waiting();
    return;
  }
  if (!others_wait_) {
    break_open_line();
  }
  (others_wait_ ? waiting_ : merged_).append(stream.line_start()).append(stream.unfinished).append(end);
  stream.unfinished.clear();
}

void LineMerger::show_unfinished(Source source, Stream& stream) {
  if (stream.unfinished.empty()) {
    return;
  }
  if (open_line_ != source) {
    break_open_line();
    merged_ += stream.line_start();
  }
  if (stream.shown.size() < max_kept_line) {
    stream.shown += stream.unfinished;
  }
  merged_ += std::exchange(stream.unfinished, {});
  open_line_ = source;
  others_wait_ = true;
}

void LineMerger::break_open_line() {
  if (open_line_) {
    merged_ += '\n';
    release_waiting();
  }
}

void LineMerger::release_waiting() {
  open_line_.reset();
  others_wait_ = false;
  merged_ += std::exchange(waiting_, {});
  waited_ticks_ = 0;
}

}  // namespace ductile::launcher
