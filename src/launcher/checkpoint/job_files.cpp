#include "launcher/checkpoint/job_files.hpp"

#include <algorithm>

#include "base/error_of.hpp"
#include "launcher/checkpoint/playback_orders.hpp"
#include "os/this_process.hpp"
#include "undo/log/log_file.hpp"
#include "undo/log/volumes.hpp"

namespace ductile::launcher {

void JobFiles::record(std::uint32_t segment) {
  has_recorded_ = true;
  job_.agents.record_files({folder().segments().path_of(segment), launch_.directory, launch_.relocation,
                            job_.controller.plan().hosts.size() > 1});
}

void JobFiles::hear(const undo::LogFailure& failure) {
  // A host may report the previous segment, which it could not seal.
  const auto segment =
      static_cast<std::uint32_t>(std::stoul(failure.segment.substr(failure.segment.rfind('/') + 1)));
  error_of([&] { undo::CompletenessMark(failure.segment).withdraw(); });
  note_failure(segment, failure.reason);
}

void JobFiles::note_failure(std::uint32_t segment, const std::string& reason) {
  if (failed_segment_ < segment) {
    failed_segment_ = segment;
    job_.log.tell_user(fmt::format(
        "warning: the undo log cannot be written, so the job goes on but can no longer return to {}: {}",
        segment == 0 ? "its start" : fmt::format("checkpoint {} or an earlier one", segment), reason));
  }
}

std::string JobFiles::choose_aside_folder() const {
  if (const auto unfinished = folder().segments().find_unfinished_return()) {
    return unfinished->aside;
  }
  for (std::uint32_t number = 1;; ++number) {
    if (std::string name = fmt::format("set-aside-{:06}", number);
        !undo::examine(launch_.directory + '/' + name)) {
      return name;
    }
  }
}

void JobFiles::await_steps(const std::set<HostId>& hosts) {
  job_.agents.flush();
  const auto is_settled = [this](HostId host) { return steps_.contains(host) || job_.agents.is_lost(host); };
  job_.loop.run_until(
      [&] { return job_.events.interrupt_status() || std::ranges::all_of(hosts, is_settled); });
  if (!std::ranges::all_of(hosts, is_settled)) {
    fail(ErrorClass::other, "the restart has been interrupted");
  }
  for (const auto& [host, step] : steps_) {
    if (step.failure) {
      fail(ErrorClass::other, "{}{}", host == home_host ? "" : fmt::format("on {}: ", step.host_name),
           *step.failure);
    }
  }
}

void JobFiles::check_return(const SavedJob* saved, const Placement& placement,
                            const std::map<std::string, std::uint64_t>& output_sizes) {
  if (failed_segment_ >= (saved != nullptr ? saved->folder.number : 0)) {
    fail(ErrorClass::other, "the job has changed files since while its undo log could not be written");
  }
  order_ = order_playback(launch_, saved);
  order_.aside = launch_.directory + '/' + choose_aside_folder();
  order_.accepts_changes = accepts_changes_;
  written_.clear();
  steps_.clear();
  undo::Volumes volumes(undo::examine(launch_.directory).value().device);
  std::set<HostId> hosts{home_host};
  for (const auto& [host, processes] : placement) {
    hosts.insert(host);
  }
  for (const HostId host : hosts) {
    const ProcessSet own = placement.contains(host) ? placement.at(host) : ProcessSet();
    CheckReturn check{.files = order_, .launcher_host = os::host_name()};
    check.files.scope.has_shared_files = host == home_host;
    if (host == home_host) {
      check.files.output_sizes = output_sizes;
    }
    // Closed files are compared with their stamps only by a new launcher. Within one launch, the job would
    // have met the same changes without the return.
    for (undo::WrittenFile& file : check.files.written) {
      file.stamp = host == home_host && !has_recorded_ ? file.stamp : std::nullopt;
    }
    if (saved != nullptr) {
      check.folder = saved->folder.path;
      std::ranges::copy_if(
          saved->manifest.images, std::back_inserter(check.images),
          [&](const SavedImage& image) { return image.process && own.contains(*image.process); });
      check.files.needed =
          list_needed_files(*saved, launch_, [&](ProcessId process, const std::string& path) {
            return (own.contains(process) || host == home_host) &&
                   (volumes.around(path + '/').is_local ? own.contains(process) : host == home_host);
          });
    }
    for (const undo::NeededFile& file : check.files.needed) {
      if (file.access != image::FileAccess::read) {
        written_.insert(file.path);
      }
    }
    job_.agents.order(host, check);
  }
  await_steps(hosts);
  check_absent_hosts();
}

void JobFiles::check_absent_hosts() {
  warnings_.clear();
  auto absent_hosts = steps_.at(home_host).other_hosts;
  for (const undo::WrittenFile& file : order_.written) {
    if (!file.host.empty() && !order_.carried.contains(file.path)) {
      std::set<std::string>& in_use = absent_hosts[file.host];
      if (file.is_reused) {
        in_use.insert(file.path);
      }
    }
  }
  for (const auto& [host, check] : steps_) {
    absent_hosts.erase(check.host_name);
  }
  for (auto& [host, in_use] : absent_hosts) {
    std::erase_if(in_use, [this](const std::string& path) { return order_.carried.contains(path); });
    const std::string warning = fmt::format(
        "the job no longer runs on {}, and goes on without the local files that it has made there", host);
    warnings_.push_back(
        in_use.empty()
            ? warning
            : undo::refuse_unless_accepted(
                  order_, fmt::format("the job keeps changing '{}' on {}, and no longer runs there",
                                      *in_use.begin(), host)));
  }
}

void JobFiles::take_back() {
  const std::map<HostId, ReturnStep> checks = std::exchange(steps_, {});
  const undo::LogSegments segments = folder().segments();
  const bool has_log = !order_.scope.folder.empty();
  const bool has_work = std::ranges::any_of(checks, [](const auto& check) { return check.second.has_work; });
  // The note of an unfinished return also stands in for the log segment while that is replaced by an empty
  // one.
  if (has_log && (has_work || !segments.list_logs(order_.scope.first).empty())) {
    segments.begin_return({order_.scope.first, order_.aside.substr(order_.aside.rfind('/') + 1)});
  }
  std::set<HostId> hosts;
  for (const auto& [host, check] : checks) {
    hosts.insert(host);
    job_.agents.order(host, TakeFilesBack{});
    // Without a log, nothing says whether two hosts are about to cut the same file.
    if (!has_log) {
      await_steps(hosts);
    }
  }
  await_steps(hosts);
  if (has_log) {
    segments.finish_return(order_.scope.first);
  }
  std::vector<std::string> set_aside;
  for (const auto& [host, step] : steps_) {
    set_aside.insert(set_aside.end(), step.set_aside.begin(), step.set_aside.end());
    warnings_.insert(warnings_.end(), step.warnings.begin(), step.warnings.end());
  }
  for (const std::string& warning : std::exchange(warnings_, {})) {
    job_.log.tell_user("warning: " + warning);
  }
  tell_of_return(set_aside);
}

void JobFiles::tell_of_return(const std::vector<std::string>& set_aside) const {
  constexpr std::size_t most_named = 3;
  std::string names;
  for (std::size_t index = 0; index < std::min(set_aside.size(), most_named); ++index) {
    const std::optional<std::string> inner = undo::path_below(set_aside[index], launch_.relocation.root);
    names += fmt::format("{}'{}'", index > 0 ? ", " : "", inner ? inner->substr(1) : set_aside[index]);
  }
  if (set_aside.size() > most_named) {
    names += fmt::format(" and {} more", set_aside.size() - most_named);
  }
  if (!set_aside.empty()) {
    job_.log.tell_user(fmt::format("taking back {}; what was there is kept in '{}'", names, order_.aside));
  }
}

}  // namespace ductile::launcher
