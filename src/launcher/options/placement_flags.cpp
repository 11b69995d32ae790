// The flags that say where ranks run.

#include <algorithm>

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/hosts.hpp"
#include "launcher/options/mpiexec_flags.hpp"
#include "launcher/options/placement_values.hpp"
#include "launcher/options/rank_file.hpp"
#include "launcher/options/values.hpp"

namespace ductile::launcher {
namespace {

void add_host(Use use, HostEntry host) {
  use.program.hosts.push_back(use.options.placement.hosts.size());
  use.options.placement.hosts.push_back(std::move(host));
}

void add_host_file(Use use) {
  for (const WordLine& line : read_word_file(use.value(), "host file")) {
    add_host(use, parse_host_line(line));
  }
}

void add_host_list(Use use) {
  for (HostEntry& host : parse_host_list(use.flag, use.value())) {
    add_host(use, std::move(host));
  }
}

void count_ranks_by(Use use, Level level, std::uint32_t ranks) {
  use.options.placement.counted_by = level;
  use.options.placement.ranks_per_part = ranks;
}

void choose_launcher(Use use) {
  // MPICH's scripts say fork for a job on one host.
  if (use.value() != "ssh" && use.value() != "slurm" && use.value() != "srun" && use.value() != "fork") {
    fail_usage("{} does not know '{}'; use ssh or slurm, or name a program with --launcher-exec", use.flag,
               use.value());
  }
  use.options.network.prefers_ssh = use.value() == "ssh";
}

void choose_displays(Use use) {
  for (const std::string& item : split(lower_case(use.value()), ",")) {
    if (item.starts_with("alloc")) {
      use.options.placement.reports_hosts = true;
    } else if (item.starts_with("map") || item.starts_with("bind")) {
      use.options.placement.report_bindings = true;
    } else {
      fail_usage("{} does not know '{}'; use map, bind or allocation, or run lstopo", use.flag, item);
    }
  }
}

constexpr MpiexecFlag flags_for_hosts[] = {
    {{"f hostfile machinefile machine default-hostfile", "FILE",
      "hosts, as name:COUNT or name slots=COUNT on each line"},
     add_host_file,
     dropped},
    {{"H hosts host hostlist machines machinelist", "NAME[:COUNT],...", "the same as a list"},
     add_host_list,
     dropped},
    {{"N ppn npernode perhost grr", "COUNT", "ranks on each host"},
     [](Use use) { count_ranks_by(use, Level::host, parse_count(use.flag, use.value())); }},
    {{"pernode", "", "one rank on each host"}, [](Use use) { count_ranks_by(use, Level::host, 1); }},
    {{"bynode rr", "", "deal the ranks to the hosts in turn"},
     [](Use use) { use.options.placement.round_robin_hosts = true; }},
    {{"rankfile rf", "FILE", "each rank's host and cores, as rank 0=name slot=0-3 on each line"},
     [](Use use) { use.options.placement.rank_file = read_rank_file(use.value()); },
     dropped},
    {{"nolocal skip-launch-node", "", "put no rank on the host of mpiexec"},
     [](Use use) { use.options.placement.avoids_own_host = true; },
     dropped},
    {{"nooversubscribe", "", "refuse more ranks than the named hosts have slots"},
     [](Use use) { use.options.placement.forbids_more_ranks_than_slots = true; },
     dropped},
    {{"rmk", "NAME", "with user, do not use the scheduler's allocation"},
     [](Use use) { use.options.placement.ignores_allocation = use.value() == "user"; },
     dropped},
    {{"display-allocation display-devel-allocation", "", "print the hosts and their slots"},
     [](Use use) { use.options.placement.reports_hosts = true; }},
    {{"iface", "NAME", "the network interface for all that passes between hosts"},
     [](Use use) { use.options.network.interface = use.value(); },
     dropped},
    {{"launcher bootstrap", "ssh|slurm",
      "what starts the job on other hosts; by default srun in an allocation"},
     choose_launcher,
     dropped},
    {{"launcher-exec bootstrap-exec", "PROGRAM", "run this in place of ssh or srun"},
     [](Use use) { use.options.network.starter = use.value(); },
     dropped},
    {{"host-timeout", "TIME", "give up a silent host; by default 3s if the job can recover, else 10m"},
     [](Use use) { use.options.network.host_timeout = parse_positive_duration(use.flag, use.value()); }},
};

constexpr MpiexecFlag flags_for_binding[] = {
    {{"bind-to binding", "hwthread|core|l3cache|numa|socket|none",
      "what each rank gets; by default ranks that fit the cores get an equal share of them; also "
      "user:0+1,2+3, by the kernel's numbers"},
     [](Use use) { parse_binding(use.flag, use.value(), use.options.placement); }},
    {{"bind-to-core", "", "the same as --bind-to core"},
     [](Use use) { use.options.placement.bind_to = Level::core; }},
    {{"bind-to-socket", "", "the same as --bind-to socket"},
     [](Use use) { use.options.placement.bind_to = Level::socket; }},
    {{"bind-to-none", "", "the same as --bind-to none"},
     [](Use use) { use.options.placement.bind_to = Level::host; }},
    {{"map-by", "MAPPING",
      "deal the ranks to each node, socket, numa or l3cache in turn; also LEVEL:PE=CORES and "
      "ppr:COUNT:LEVEL"},
     [](Use use) { parse_mapping(use.flag, use.value(), use.options.placement); },
     MpiexecFlag::AtRestart::kept_as_mapping},
    {{"ppr", "COUNT:LEVEL", "the same as --map-by ppr:COUNT:LEVEL"},
     [](Use use) { parse_mapping(use.flag, "ppr:" + use.value(), use.options.placement); }},
    {{"rank-by", "slot|node|fill|core|socket|numa|l3cache",
      "the order in which the mapped ranks are numbered"},
     [](Use use) { parse_ranking(use.flag, use.value(), use.options.placement); }},
    {{"cpu-set cpu-list", "LIST", "use only these cores of each host, as 0-3,8"},
     [](Use use) { use.options.placement.usable = {.numbers = parse_number_list(use.flag, use.value())}; }},
    {{"exclude-processors", "LIST", "leave out these processors, by the kernel's numbers"},
     [](Use use) { use.options.placement.excluded = parse_number_list(use.flag, use.value()); }},
    {{"bysocket", "", "the same as --map-by socket"},
     [](Use use) { use.options.placement.spread_over = Level::socket; }},
    {{"npersocket", "COUNT", "ranks on each socket"},
     [](Use use) { count_ranks_by(use, Level::socket, parse_count(use.flag, use.value())); }},
    {{"cpus-per-proc cpus-per-rank", "COUNT", "cores for each rank"},
     [](Use use) { use.options.placement.cores_per_rank = parse_count(use.flag, use.value()); }},
    {{"use-hwthread-cpus", "", "count each hardware thread as a core"},
     [](Use use) { use.options.placement.threads_are_cores = true; }},
    {{"report-bindings display-map display-devel-map display-diffable-map print-rank-map", "",
      "print each rank's processors"},
     [](Use use) { use.options.placement.report_bindings = true; }},
    {{"display", "map,bind,allocation", "Open MPI's list for what to print"}, choose_displays},
};

}  // namespace

std::span<const MpiexecFlag> host_flags() {
  return flags_for_hosts;
}

bool places_all_programs(const MpiexecFlag& flag) {
  return flag.spec.first_name() == "N" ||
         std::ranges::count(flags_for_binding, flag.apply, &MpiexecFlag::apply) != 0;
}

std::span<const MpiexecFlag> binding_flags() {
  return flags_for_binding;
}

}  // namespace ductile::launcher
