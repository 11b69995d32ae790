// The flags of MPICH's, Open MPI's and Intel MPI's launchers that Ductile does not carry out. None of those
// that it ignores changes where a rank runs.

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/mpiexec_flags.hpp"

namespace ductile::launcher {
namespace {

void no_effect(Use /*use*/) {}

void refuse_flag(Use use) {
  fail_usage("{} is not supported; {}", use.flag, use.meaning);
}

void add_tune_files(Use use) {
  for (const std::string& path : split(use.value(), ",")) {
    use.options.open_mpi.tune_files.push_back(path);
  }
}

constexpr MpiexecFlag flags_without_effect[] = {
    {{"oversubscribe allow-run-as-root genvall envall byslot bycore q quiet v verbose "
      "enable-x disable-x noprefix no-app-prefix print-all-exitcodes silent-abort ordered-output prot "
      "pmi-port hybrid-hosts disable-hostname-propagation enable-hostname-propagation "
      "disable-recovery d debug-devel debug-daemons debug-daemons-file leave-session-attached "
      "do-not-resolve novm use-regexp show-progress hetero-nodes report-child-jobs-separately "
      "no-aggregate-help display-comm display-comm-finalize fwd-environment fwd-mpirun-port "
      "enable-instant-on-support fast",
      "", "no effect"},
     no_effect},
    {{"prefix pmix-prefix demux topolib memory-alloc-kinds personality soft arch max-vm-size launch-agent "
      "localhost spawn-timeout gpu-support",
      "VALUE", "no effect"},
     no_effect},
    {{"mca gmca omca pmixmca prtemca gpmixmca", "NAME VALUE",
      "no effect, except for the parameters that set variables, hosts, mapping or binding"},
     [](Use use) { use.options.open_mpi.parameters[use.values[0]] = use.values[1]; },
     dropped},
    {{"tune am", "FILE,...", "no effect, except for -x and those parameters in the files"},
     add_tune_files,
     dropped},
};

constexpr MpiexecFlag flags_to_refuse[] = {
    {{"membind", "POLICY", "start the program through numactl"}, refuse_flag},
    {{"gpus-per-proc", "COUNT",
      "start the program through a script that sets CUDA_VISIBLE_DEVICES from MPI_LOCALRANKID"},
     refuse_flag},
    {{"rankmap order-nodes cartofile cf", "VALUE",
      "use --rankfile, or list the hosts in the order that you want"},
     refuse_flag},
    {{"cpu-bind", "BINDING", "use --bind-to"}, refuse_flag},
    {{"add-host add-hostfile hosts-group", "HOSTS", "list all hosts with -H or -f"}, refuse_flag},
    {{"gdb gdba gdb-args debug debugger tv xterm stop-on-exec stop-in-init stop-in-app "
      "output-proctable",
      "",
      "attach a debugger to the pids that `ductile status` shows, or put `xterm -e gdb` before the "
      "program"},
     refuse_flag},
    {{"get-stack-traces report-state-on-timeout", "", "`ductile status` shows what each rank waits for"},
     refuse_flag},
    {{"gtool gtoolfile aps mps trace trace-pt2pt trace-collectives check_mpi exec-agent", "",
      "put the tool before the program, or preload it with -genv LD_PRELOAD"},
     refuse_flag},
    {{"ilp64", "", "build the program with 4-byte integers for MPI"}, refuse_flag},
    {{"continuous max-restarts", "", "use --on-failure restart"}, refuse_flag},
    {{"preload-binary preload-files set-cwd-to-session-dir", "",
      "put the files where all hosts see them, and use -wdir"},
     refuse_flag},
    {{"nameserver ompi-server dvm dvm-uri hnp terminate report-uri", "",
      "no server is needed: jobs whose mpiexec share a host find each other"},
     refuse_flag},
    {{"report-pid report-events xml xml-file", "", "use --events, or `ductile status --json`"}, refuse_flag},
    {{"do-not-launch display-topo", "", "run `true` with --report-bindings"}, refuse_flag},
    {{"unset-env append-env prepend-env set-env envexcl genvexcl", "",
      "use -x NAME=VALUE or -genvlist, or put `env` before the program"},
     refuse_flag},
    {{"index-argv-by-rank umask gpath forward-signals runtime-options", "",
      "start the program through a script that ends with `exec`; signals are passed on by default"},
     refuse_flag},
};

}  // namespace

std::span<const MpiexecFlag> ignored_flags() {
  return flags_without_effect;
}

std::span<const MpiexecFlag> refused_flags() {
  return flags_to_refuse;
}

}  // namespace ductile::launcher
