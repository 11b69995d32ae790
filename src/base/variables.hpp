#pragma once

// Every environment variable by which a user sets something. `ductile settings` lists them.

#include <array>
#include <cstdlib>
#include <string_view>

namespace ductile {

struct Variable {
  const char* name;
  /// The word that stands for the value in `ductile settings`, such as TIME.
  std::string_view placeholder;
  std::string_view meaning;

  /// Null if it is not set, or empty.
  const char* value() const {
    const char* text = std::getenv(name);
    return text != nullptr && *text != '\0' ? text : nullptr;
  }
};

namespace variables {

inline constexpr Variable time_limit{"MPIEXEC_TIMEOUT", "TIME", "the default of --timeout"};
inline constexpr Variable provider{"FI_PROVIDER", "NAME",
                                   "libfabric's provider for messages between hosts; by default the fastest"};
inline constexpr Variable endpoint_kind{"DUCTILE_FABRIC_ENDPOINTS", "connected|connectionless",
                                        "use only libfabric's endpoints of this kind, also for tcp"};
inline constexpr Variable tcp_connections{"DUCTILE_TCP_CONNECTIONS", "COUNT",
                                          "the most TCP connections that a rank keeps open"};
inline constexpr Variable connect_timeout{
    "DUCTILE_CONNECT_TIMEOUT", "SECONDS",
    "how long MPI_Comm_connect waits for an accept; by default an hour"};
inline constexpr Variable no_direct_copy{
    "DUCTILE_NO_DIRECT_COPY", "1", "ranks never read or write each other's memory to pass a long message"};
inline constexpr Variable checkpoint_memory{
    "DUCTILE_CHECKPOINT_MEMORY", "MIB",
    "the most memory on a host that holds a checkpoint until it is stored"};
inline constexpr Variable initial_errhandler{
    "DUCTILE_INITIAL_ERRHANDLER", "NAME",
    "what --initial-errhandler sets, also for a program without mpiexec"};
inline constexpr Variable stream_buffering{"DUCTILE_STREAM_BUFFERING", "0|1|2",
                                           "what --stream-buffering sets"};
inline constexpr Variable tool_list{"QMPI_TOOL_LIST", "NAME:...",
                                    "the QMPI tools to chain, the outermost first"};
inline constexpr Variable mpich_tool_list{"MPIR_CVAR_QMPI_TOOL_LIST", "NAME:...", "the same; this one wins"};
inline constexpr Variable profile{"DUCTILE_PROFILE", "0|1"};
inline constexpr Variable profiled{"DUCTILE_PROFILED", "1", "what --profile sets"};
inline constexpr Variable pmix_library{
    "DUCTILE_PMIX_LIBRARY", "FILE", "the libpmix for a launcher that speaks PMIx; by default libpmix.so.2"};
inline constexpr Variable pbs_hosts{"PBS_NODEFILE", "FILE", "the hosts that PBS has allocated"};
inline constexpr Variable lsf_hosts{"LSB_MCPU_HOSTS", "LIST", "the hosts that LSF has allocated"};
inline constexpr Variable grid_engine_hosts{"PE_HOSTFILE", "FILE",
                                            "the hosts that Grid Engine has allocated"};
inline constexpr Variable reattach_drill{"DUCTILE_TEST_REATTACH", "COUNT",
                                         "for tests: detach and attach again at one call in so many"};

inline constexpr std::array others{
    time_limit,
    provider,
    endpoint_kind,
    tcp_connections,
    connect_timeout,
    no_direct_copy,
    checkpoint_memory,
    initial_errhandler,
    stream_buffering,
    tool_list,
    mpich_tool_list,
    profiled,
    pmix_library,
    pbs_hosts,
    lsf_hosts,
    grid_engine_hosts,
    // The wrappers, which are scripts, read these.
    Variable{"DUCTILE_ABI", "NAME", "the default of the wrappers' --abi: standard, mpich or openmpi"},
    Variable{"DUCTILE_CC", "COMMAND", "the compiler of mpicc; by default cc"},
    Variable{"DUCTILE_CXX", "COMMAND", "the compiler of mpicxx; by default c++"},
    Variable{"DUCTILE_FC", "COMMAND", "the compiler of mpifort; by default gfortran"},
    reattach_drill,
};

/// Each is the default of the flag that its name spells. The ranks do not inherit these, so a job that one of
/// them starts does not take the name or the checkpoints of theirs.
inline constexpr std::array for_flags{
    Variable{"DUCTILE_JOB", "NAME"},
    Variable{"DUCTILE_TIMEOUT", "TIME"},
    Variable{"DUCTILE_GRACE_PERIOD", "TIME"},
    Variable{"DUCTILE_MAX_PROCS", "COUNT"},
    Variable{"DUCTILE_EVENTS", "FILE"},
    profile,
    Variable{"DUCTILE_IFACE", "NAME"},
    Variable{"DUCTILE_HOST_TIMEOUT", "TIME"},
    Variable{"DUCTILE_ON_FAILURE", "abort|continue|shrink|restart"},
    Variable{"DUCTILE_MAX_RECOVERIES", "COUNT"},
    Variable{"DUCTILE_CHECKPOINT_DIR", "DIRECTORY"},
    Variable{"DUCTILE_CHECKPOINT_EVERY", "TIME"},
    Variable{"DUCTILE_CHECKPOINT_ON", "SIGNAL"},
    Variable{"DUCTILE_CHECKPOINT_KEEP", "COUNT"},
    Variable{"DUCTILE_CHECKPOINT_PATIENCE", "TIME"},
    Variable{"DUCTILE_RESUME", "0|1"},
    Variable{"DUCTILE_FROM", "NUMBER"},
    Variable{"DUCTILE_ACCEPT_FILE_CHANGES", "0|1"},
};

}  // namespace variables
}  // namespace ductile
