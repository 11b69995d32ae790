#include "launcher/output/rank_pipes.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "os/pipe.hpp"

namespace ductile::launcher {

ssize_t RankPipes::Pipe::read() const {
  std::array<char, 64 * kibibyte> buffer;
  const ssize_t size = ::read(read_end.get(), buffer.data(), buffer.size());
  if (size > 0) {
    feed->take(std::string_view(buffer.data(), size));
  }
  return size;
}

void RankPipes::Pipe::drain() const {
  // Only what is there now: a child of the rank may be writing without end.
  int left = 0;
  ::ioctl(read_end.get(), FIONREAD, &left);
  while (left > 0) {
    const ssize_t size = read();
    left = size > 0 ? left - static_cast<int>(size) : 0;
  }
}

os::Descriptor RankPipes::open(ProcessId process, Stream stream) {
  std::unique_ptr<Feed> feed = open_feed_(process, stream);
  os::Pipe ends = os::open_pipe();
  const auto position = pipes_.emplace(std::piecewise_construct, std::tuple(process), std::tuple());
  Pipe& pipe = position->second;
  pipe.read_end = std::move(ends.read_end);
  pipe.feed = std::move(feed);
  pipe.watch.emplace(loop_, pipe.read_end.get(), [this, position] { on_readable(position); });
  return std::move(ends.write_end);
}

void RankPipes::on_readable(Pipes::iterator position) {
  Pipe& pipe = position->second;
  if (pipe.feed->is_backed_up()) {
    pipe.watch->wait_for(false, false);
    paused_.push_back(&pipe);
  } else if (pipe.read() == 0) {
    pipes_.erase(position);
  }
}

void RankPipes::catch_up(ProcessId process) {
  const auto [first, last] = pipes_.equal_range(process);
  for (auto position = first; position != last; ++position) {
    position->second.drain();
    position->second.feed->flush();
  }
}

void RankPipes::drain(ProcessId process) {
  const auto [first, last] = pipes_.equal_range(process);
  std::for_each(first, last, [](const auto& entry) { entry.second.drain(); });
}

void RankPipes::resume() {
  for (Pipe* pipe : std::exchange(paused_, {})) {
    pipe->watch->wait_for(true, false);
  }
}

void RankPipes::close_all() {
  paused_.clear();
  while (!pipes_.empty()) {
    pipes_.begin()->second.drain();
    pipes_.erase(pipes_.begin());
  }
}

}  // namespace ductile::launcher
