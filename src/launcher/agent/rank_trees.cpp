#include "launcher/agent/rank_trees.hpp"
#include "os/other_process.hpp"

#include <linux/kcmp.h>
#include <sys/syscall.h>

#include <algorithm>
#include <set>

namespace ductile::launcher {
namespace {

void add_with_descendants(RankTree& tree, pid_t pid, std::optional<std::uint32_t> parent) {
  const std::optional<ProcessEntry> entry = look_up_process(pid);
  const auto is_listed = [&](const TreeProcess& other) { return other.entry.pid == pid; };
  if (!entry || entry->state == 'Z' || std::ranges::any_of(tree, is_listed)) {
    return;
  }
  const auto member = static_cast<std::uint32_t>(tree.size());
  tree.push_back({*entry, {.member = member, .parent = parent, .leads_session = entry->session == pid}});
  for (const pid_t child : list_children_quickly(pid)) {
    add_with_descendants(tree, child, member);
  }
}

/// An orphan may have left its rank's process group, and another may have cleared its environment.
ProcessId find_origin_of(pid_t orphan, const std::map<ProcessId, RankTree>& trees, const RankLinks& links) {
  const pid_t group = look_up_process(orphan).value_or(ProcessEntry()).group;
  for (const auto& [process, tree] : trees) {
    if (!tree.empty() && tree.front().entry.pid == group) {
      return process;
    }
  }
  for (const control::Incarnation who : links.connected()) {
    if (os::was_started_with(orphan, fmt::format("{}={}", control::identity_variable,
                                                 control::spell_identity(who.process, who.started_in)))) {
      return who.process;
    }
  }
  return trees.begin()->first;
}

void complete_places(RankTree& tree, pid_t rank) {
  for (TreeProcess& process : tree) {
    // A group whose leader has ended gets its first process as a new one.
    const pid_t group = process.entry.group;
    auto leader =
        std::ranges::find_if(tree, [&](const TreeProcess& other) { return other.entry.pid == group; });
    leader = leader != tree.end() ? leader : std::ranges::find_if(tree, [&](const TreeProcess& other) {
      return other.entry.group == group;
    });
    process.place.group_leader = leader->place.member;
    process.is_rank = process.entry.pid == rank;
    for (auto above = process.is_rank ? process.place.parent : std::nullopt; above;
         above = tree[*above].place.parent) {
      tree[*above].is_around_rank = true;
    }
  }
}

/// A descriptor whose description other processes may have too.
struct Holder {
  std::size_t member;
  pid_t pid;
  int number;
};

std::uint64_t flags_of(const Holder& holder) {
  const std::string details =
      read_file(fmt::format("/proc/{}/fdinfo/{}", holder.pid, holder.number)).value_or("");
  return image::TextScanner(details).after("flags:").number(8);
}

bool share_description(const Holder& first, const Holder& second, FlagFlipper flip) {
  if (const long order = ::syscall(SYS_kcmp, first.pid, second.pid, KCMP_FILE, first.number, second.number);
      order >= 0) {
    return order == 0;
  }
  const std::uint64_t before = flags_of(second);
  flip(first.pid, first.number);
  const bool has_followed = flags_of(second) != before;
  flip(first.pid, first.number);
  return has_followed;
}

}  // namespace

std::map<ProcessId, RankTree> list_rank_trees(const RankLinks& links, const RankProcesses& processes) {
  std::map<ProcessId, RankTree> trees;
  for (const control::Incarnation who : links.connected()) {
    add_with_descendants(trees[who.process], processes.started_pid(who.process), std::nullopt);
  }
  for (const pid_t orphan : trees.empty() ? std::vector<pid_t>() : processes.list_orphans()) {
    add_with_descendants(trees[find_origin_of(orphan, trees, links)], orphan, std::nullopt);
  }
  for (auto& [process, tree] : trees) {
    complete_places(tree, *links.connected_pid(process));
  }
  return trees;
}

std::vector<std::vector<image::TreeFile>> describe_tree_files(const RankTree& tree, FlagFlipper flip) {
  using Kind = image::TreeFile::Kind;
  std::set<std::pair<Kind, ino_t>> ends;
  std::map<std::pair<dev_t, ino_t>, std::vector<std::vector<Holder>>> descriptions;
  for (const auto& [entry, place, is_rank, is_around_rank] : tree) {
    std::error_code gone;
    for (const auto& link :
         std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", entry.pid), gone)) {
      struct stat access {};
      struct stat file {};
      ::lstat(link.path().c_str(), &access);
      ::stat(link.path().c_str(), &file);
      const std::string target = std::filesystem::read_symlink(link, gone);
      if (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)) {
        ends.emplace(S_ISSOCK(file.st_mode)            ? Kind::socket
                     : (access.st_mode & S_IWUSR) != 0 ? Kind::write_end
                                                       : Kind::read_end,
                     file.st_ino);
      } else if (target.starts_with("anon_inode:") || S_ISREG(file.st_mode) || S_ISDIR(file.st_mode)) {
        const Holder holder{place.member, entry.pid, std::stoi(link.path().filename())};
        auto& known = descriptions[{file.st_dev, file.st_ino}];
        const auto same = std::ranges::find_if(
            known, [&](const auto& others) { return share_description(others.front(), holder, flip); });
        (same != known.end() ? *same : known.emplace_back()).push_back(holder);
      }
    }
  }
  std::vector<std::vector<image::TreeFile>> files(tree.size());
  for (const auto& [kind, inode] : ends) {
    for (std::vector<image::TreeFile>& of_process : files) {
      of_process.push_back({kind, 0, static_cast<std::int64_t>(inode)});
    }
  }
  for (const auto& [identity, known] : descriptions) {
    for (const std::vector<Holder>& holders : known) {
      // The number must differ from those of the host's other trees.
      static std::uint32_t serial = 0;
      const auto number = static_cast<std::int32_t>(1U << 31 | ++serial);
      const Holder& first = holders.front();
      for (const Holder& holder : first.member != holders.back().member ? holders : std::vector<Holder>()) {
        files[holder.member].push_back({Kind::shared, holder.number, number});
      }
    }
  }
  return files;
}

}  // namespace ductile::launcher
