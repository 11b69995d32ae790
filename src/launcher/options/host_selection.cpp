#include "launcher/options/host_selection.hpp"

#include <algorithm>

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"

namespace ductile::launcher {
namespace {

using Indices = std::vector<std::size_t>;

/// The entries of the host file for a name, which may be as "+n1", the file's second host.
Indices find_in_file(const std::vector<HostEntry>& file, std::string name) {
  if (const auto place = name.starts_with("+n") ? to_number(name.substr(2)) : std::nullopt) {
    Words names;
    for (const HostEntry& entry : file) {
      if (std::ranges::count(names, entry.name) == 0) {
        names.push_back(entry.name);
      }
    }
    name = *place < names.size() ? names[*place] : name;
  }
  Indices found;
  for (std::size_t index = 0; index < file.size(); ++index) {
    if (control::name_one_host(file[index].name, name)) {
      found.push_back(index);
    }
  }
  return found;
}

/// For a job of one program: only the named hosts stay, with the slots that -H or else the file gives them.
std::vector<HostEntry> keep_named(const std::vector<HostEntry>& file, const std::vector<HostEntry>& named) {
  std::vector<HostEntry> kept;
  for (const HostEntry& name : named) {
    for (const std::size_t index : find_in_file(file, name.name)) {
      kept.push_back(file[index]);
      if (name.slots) {
        kept.back().slots = name.slots;
        break;
      }
    }
  }
  return kept;
}

/// For a job of several programs: each program that names hosts gets those, and the others may use the whole
/// file.
void select_for_programs(Options& options, const std::vector<HostEntry>& file) {
  for (Program& program : options.programs) {
    for (const std::size_t index : std::exchange(program.hosts, {})) {
      if (const HostEntry& entry = options.placement.hosts[index]; !entry.is_from_file) {
        std::ranges::copy(find_in_file(file, entry.name), std::back_inserter(program.hosts));
      }
    }
  }
  options.placement.hosts = file;
}

}  // namespace

void settle_hosts(Options& options) {
  std::vector<HostEntry> file;
  std::vector<HostEntry> named;
  std::ranges::partition_copy(options.placement.hosts, std::back_inserter(file), std::back_inserter(named),
                              &HostEntry::is_from_file);
  const auto is_in_file = [&](const HostEntry& name) { return !find_in_file(file, name.name).empty(); };
  const bool selects = !named.empty() && std::ranges::all_of(named, is_in_file);
  std::vector<Program>& programs = options.programs;
  if (selects && programs.size() > 1) {
    return select_for_programs(options, file);
  }
  if (selects) {
    options.placement.hosts = keep_named(file, named);
  }
  for (const HostEntry& entry : options.placement.hosts) {
    if (entry.name.starts_with('+')) {
      fail_usage("{}: '{}' is no host; +nNUMBER counts the hosts of a host file, from 0", entry.origin,
                 entry.name);
    }
  }
  if (std::all_of(programs.begin() + 1, programs.end(),
                  [](const Program& one) { return one.hosts.empty(); })) {
    programs.front().hosts.clear();
  }
}

}  // namespace ductile::launcher
