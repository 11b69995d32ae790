#include "launcher/agent/background_processes.hpp"

#include <fmt/core.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "os/this_process.hpp"

namespace ductile::launcher {
namespace {

constexpr os::Nanoseconds look_interval = 20 * os::millisecond;
constexpr int looks_per_round = 5 * os::second / look_interval;

/// A process with a network connection may be waiting for the other side, as while it uploads results.
constexpr int idle_rounds_while_connected = 600 * os::second / (looks_per_round * look_interval);

bool has_network_connection(const ProcessEntry& process) {
  std::error_code gone;
  const std::filesystem::directory_iterator files(fmt::format("/proc/{}/fd", process.pid), gone);
  const auto is_connection = [](const std::filesystem::directory_entry& file) {
    std::array<char, 32> protocol{};
    ::getxattr(file.path().c_str(), "system.sockprotoname", protocol.data(), protocol.size() - 1);
    return std::string_view(protocol.data()).starts_with("TCP");
  };
  // A daemon, such as the master of a shared ssh connection, has left the session.
  return ::getsid(process.pid) != process.pid && std::any_of(begin(files), end(files), is_connection);
}

bool is_busy(const ProcessEntry& process) {
  return process.state == 'R' || process.state == 'D';
}

}  // namespace

BackgroundProcesses::BackgroundProcesses(EventLoop& loop, Handlers handlers)
    : handlers_(std::move(handlers)), timer_(loop, [this] { look(); }) {}

bool BackgroundProcesses::await() {
  if (list().empty()) {
    return false;
  }
  is_cut_short_ = has_told_user_ = false;
  looks_ = busy_looks_ = idle_rounds_ = 0;
  timer_.start(look_interval);
  return true;
}

std::vector<ProcessEntry> BackgroundProcesses::list() const {
  std::vector<ProcessEntry> found;
  std::vector<pid_t> pending = handlers_.list_orphans();
  while (!pending.empty()) {
    const auto process = look_up_process(pending.back());
    pending.pop_back();
    if (process && process->state != 'Z') {
      found.push_back(*process);
      std::ranges::copy(list_children_quickly(process->pid), std::back_inserter(pending));
    }
  }
  return found;
}

void BackgroundProcesses::look() {
  const std::vector<ProcessEntry> processes = list();
  // The second listing finds children that an ending process has handed on during the first.
  if (is_cut_short_ || (processes.empty() && list().empty())) {
    return handlers_.wait_has_ended();
  }
  busy_looks_ += std::ranges::any_of(processes, is_busy) ? 1 : 0;
  if (++looks_ >= looks_per_round && !processes.empty()) {
    const std::string which = fmt::format("{}, which a rank on {} has left running",
                                          name_of_process(processes.front().pid), os::host_name());
    idle_rounds_ = busy_looks_ < looks_per_round / 4 ? idle_rounds_ + 1 : 0;
    if (idle_rounds_ >=
        (std::ranges::any_of(processes, has_network_connection) ? idle_rounds_while_connected : 1)) {
      handlers_.tell_user(fmt::format("warning: {}, is idle, and is killed when the job ends", which));
      return handlers_.wait_has_ended();
    }
    if (!std::exchange(has_told_user_, true)) {
      handlers_.tell_user(fmt::format("waiting for {}", which));
    }
    looks_ = busy_looks_ = 0;
  }
  timer_.start(look_interval);
}

}  // namespace ductile::launcher
