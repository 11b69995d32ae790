#include "launcher/options/peer_settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/placement_values.hpp"

namespace ductile::launcher {
namespace {

/// A setting that was found.
struct Setting {
  std::string name;
  std::string value;
  const Options& options;

  [[noreturn]] void refuse(std::string_view cure) const {
    fail_usage("{} is '{}', which is not supported; unset it, and {}", name, value, cure);
  }
  bool is_off() const {
    constexpr std::array<std::string_view, 5> words{"0", "off", "no", "false", "disable"};
    return std::ranges::count(words, lower_case(value)) != 0;
  }
};

/// A name in lower case is a parameter of Open MPI.
std::optional<std::string> look_up_setting(const std::string& name, const Options& options) {
  const bool is_parameter = name == lower_case(name);
  if (is_parameter && options.open_mpi.parameters.contains(name)) {
    return options.open_mpi.parameters.at(name);
  }
  for (const std::string& variable :
       is_parameter ? Words{"OMPI_MCA_" + name, "PRTE_MCA_" + name} : Words{name}) {
    const auto own_value = [&](const Program& program) {
      return program.environment.contains(variable) ? program.environment.at(variable) : "";
    };
    if (std::ranges::adjacent_find(options.programs, std::not_equal_to(), own_value) !=
        options.programs.end()) {
      fail_usage("{} places the ranks of all programs, and cannot differ between them; use --rankfile",
                 variable);
    }
    for (const Environment* stated : {&options.programs.front().environment, &options.environment}) {
      if (stated->contains(variable)) {
        return stated->at(variable);
      }
    }
    if (const char* value = std::getenv(variable.c_str()); value != nullptr && *value != '\0') {
      return value;
    }
  }
  return std::nullopt;
}

/// As "[3,c]": a hexadecimal mask of processors for each rank.
Words bind_by_masks(const Setting& setting) {
  Words sets;
  for (const std::string& mask : split(lower_case(setting.value), "[], ")) {
    const std::string digits = mask.substr(mask.starts_with("0x") ? 2 : 0);
    std::vector<std::size_t> processors;
    for (std::size_t bit = 0; bit < 4 * digits.size(); ++bit) {
      const std::size_t digit =
          std::string_view("0123456789abcdef").find(digits[digits.size() - 1 - bit / 4]);
      if (digit == std::string::npos) {
        setting.refuse("use --bind-to user:0+1,2+3");
      }
      if ((digit >> bit % 4 & 1) != 0) {
        processors.push_back(bit);
      }
    }
    sets.push_back(fmt::to_string(fmt::join(processors, "+")));
  }
  return {"--bind-to", fmt::format("user:{}", fmt::join(sets, ","))};
}

Words bind_to_domain(const Setting& setting) {
  if (setting.value.starts_with('[')) {
    return bind_by_masks(setting);
  }
  const Words parts = split(lower_case(setting.value), ":");
  std::string domain = parts.empty() ? "auto" : parts.front();
  if (parts.size() > 1 && parts[1] != "compact") {
    setting.refuse("use --map-by socket:PE=COUNT");
  }
  if (domain == "omp") {
    // A list has a count for each level of nesting.
    const std::string threads = look_up_setting("OMP_NUM_THREADS", setting.options).value_or("node");
    domain = threads.substr(0, threads.find(','));
  }
  if (to_number(domain)) {
    return {"--use-hwthread-cpus", "--cpus-per-proc", domain};
  }
  domain = domain == "cache"             ? "l3cache"
           : domain.starts_with("cache") ? "l" + domain.substr(5) + "cache"
                                         : domain;
  return domain == "auto"   ? Words()
         : domain == "node" ? Words{"--bind-to", "none"}
                            : Words{"--map-by", domain, "--bind-to", domain};
}

/// Intel MPI ignores the list if a domain is set.
Words bind_to_list(const Setting& setting) {
  const std::string list = lower_case(setting.value);
  if (look_up_setting("I_MPI_PIN_DOMAIN", setting.options)) {
    return {};
  }
  if (list == "all" || list == "allcores" || list == "allsocks") {
    return {"--map-by", list == "allsocks" ? "socket" : "slot", "--bind-to",
            list == "all" ? "hwthread" : "core"};
  }
  if (list.find_first_not_of("0123456789-, ") != std::string::npos) {
    setting.refuse("use --map-by and --bind-to, or list the processors");
  }
  return {"--bind-to", fmt::format("user:{}", fmt::join(parse_number_list(setting.name, list), ","))};
}

Words order_domains(const Setting& setting) {
  const std::string order = lower_case(setting.value);
  if (order != "scatter" && order != "compact" && order != "bunch" && order != "spread") {
    setting.refuse("use --bind-to user:LIST");
  }
  return order == "scatter" ? Words{"--map-by", "socket"} : Words();
}

Words count_per_host(const Setting& setting) {
  return setting.value == "all"        ? Words{"--ppr", "1:hwthread"}
         : setting.value == "allcores" ? Words{"--ppr", "1:core"}
                                       : Words{"-N", setting.value};
}

struct PeerSetting {
  /// The names of the setting, and the flags that override it. Both lists are separated by blanks.
  std::string_view names;
  std::string_view overridden_by;
  /// The flag that takes the value, or with `is_switch` that is given unless the value means off.
  const char* flag = nullptr;
  bool is_switch = false;
  Words (*translate)(const Setting&) = nullptr;
};

constexpr std::string_view of_hosts = "f H";
constexpr std::string_view of_mapping = "map-by ppr N pernode npersocket bynode bysocket rankfile";
constexpr std::string_view of_binding =
    "bind-to bind-to-core bind-to-socket bind-to-none cpus-per-proc rankfile";

/// Where two say different things, the later one counts.
constexpr PeerSetting peer_settings[] = {
    {"HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE orte_default_hostfile prte_default_hostfile", of_hosts, "-f"},
    {"orte_default_dash_host prte_default_dash_host", of_hosts, "-H"},
    {"rmaps_base_no_oversubscribe", "", "--nooversubscribe", true},
    {"hwloc_base_bind_to_core", of_binding, "--bind-to-core", true},
    {"hwloc_base_bind_to_socket", of_binding, "--bind-to-socket", true},
    {"orte_rankfile rmaps_rank_file_path", of_mapping, "--rankfile"},
    {"HYDRA_MAPPING rmaps_base_mapping_policy rmaps_default_mapping_policy", of_mapping, "--map-by"},
    {"rmaps_base_ranking_policy rmaps_default_ranking_policy", "rank-by", "--rank-by"},
    {"rmaps_base_n_pernode rmaps_ppr_n_pernode", of_mapping, "-N"},
    {"rmaps_base_pernode rmaps_ppr_pernode", of_mapping, "--pernode", true},
    {"rmaps_base_n_persocket rmaps_ppr_n_persocket", of_mapping, "--npersocket"},
    {"rmaps_ppr_pattern", of_mapping, "--ppr"},
    {"rmaps_base_bynode", of_mapping, "--bynode", true},
    {"rmaps_base_no_schedule_local", "", "--nolocal", true},
    {"rmaps_base_cpus_per_proc rmaps_base_cpus_per_rank", of_binding, "--cpus-per-proc"},
    {"HYDRA_BINDING hwloc_base_binding_policy hwloc_default_binding_policy", of_binding, "--bind-to"},
    {"hwloc_base_cpu_set hwloc_base_cpu_list hwloc_base_slot_list hwloc_default_cpu_list", "cpu-set",
     "--cpu-set"},
    {"hwloc_base_use_hwthreads_as_cpus", "", "--use-hwthread-cpus", true},
    {"hwloc_base_report_bindings", "", "--report-bindings", true},
    {"mpi_ft_enable", "on-failure with-ft", "--enable-recovery", true},
    {"HYDRA_IFACE I_MPI_HYDRA_IFACE", "iface", "--iface"},
    {"HYDRA_LAUNCHER_EXEC HYDRA_BOOTSTRAP_EXEC I_MPI_HYDRA_BOOTSTRAP_EXEC", "launcher-exec",
     "--launcher-exec"},
    {"I_MPI_JOB_TIMEOUT I_MPI_MPIEXEC_TIMEOUT", "timeout", "--timeout"},
    {"I_MPI_PIN_PROCESSOR_EXCLUDE_LIST", "exclude-processors", "--exclude-processors"},
    {.names = "HYDRA_LAUNCHER HYDRA_BOOTSTRAP I_MPI_HYDRA_BOOTSTRAP",
     .overridden_by = "launcher",
     .translate =
         [](const Setting& one) {
           return one.value == "ssh" ? Words{"--launcher", "ssh"} : Words();
         }},
    {.names = "I_MPI_PERHOST", .overridden_by = of_mapping, .translate = count_per_host},
    {.names = "I_MPI_PIN_CELL",
     .overridden_by = of_binding,
     .translate =
         [](const Setting& one) { return one.value == "unit" ? Words{"--use-hwthread-cpus"} : Words(); }},
    {.names = "I_MPI_PIN_PROCESSOR_LIST I_MPI_PIN_PROCS",
     .overridden_by = of_binding,
     .translate = bind_to_list},
    {.names = "I_MPI_PIN_DOMAIN", .overridden_by = of_binding, .translate = bind_to_domain},
    {.names = "I_MPI_PIN_ORDER", .overridden_by = "map-by bysocket rankfile", .translate = order_domains},
    {.names = "I_MPI_PIN",
     .overridden_by = of_binding,
     .translate =
         [](const Setting& one) {
           return one.is_off() ? Words{"--bind-to", "none"} : Words();
         }},
    {.names = "I_MPI_PIN_GRAIN I_MPI_PIN_SHIFT I_MPI_PIN_OFFSET I_MPI_PIN_UNIT I_MPI_PIN_AFFINITY_LIST",
     .overridden_by = of_binding,
     .translate = [](const Setting& one) -> Words { one.refuse("use --bind-to"); }},
    {.names = "HYDRA_MEMBIND I_MPI_BIND_NUMA",
     .translate = [](const Setting& one) -> Words { one.refuse("start the program through numactl"); }},
    {.names = "I_MPI_HYDRA_HOSTS_GROUP",
     .overridden_by = of_hosts,
     .translate = [](const Setting& one) -> Words { one.refuse("list the hosts with -H or -f"); }},
};

Words flags_for(const PeerSetting& known, const Setting& setting) {
  if (known.translate != nullptr) {
    return known.translate(setting);
  }
  return !known.is_switch ? Words{known.flag, setting.value} : setting.is_off() ? Words() : Words{known.flag};
}

}  // namespace

std::vector<ImpliedFlags> find_peer_settings(const Options& options, const std::set<std::string>& given) {
  std::vector<ImpliedFlags> found;
  for (const PeerSetting& known : peer_settings) {
    if (std::ranges::any_of(split(known.overridden_by, " "),
                            [&](const std::string& flag) { return given.contains(flag); })) {
      continue;
    }
    for (const std::string& name : split(known.names, " ")) {
      if (const std::optional<std::string> value = look_up_setting(name, options)) {
        found.push_back({name, flags_for(known, {name, *value, options})});
        break;
      }
    }
  }
  return found;
}

}  // namespace ductile::launcher
