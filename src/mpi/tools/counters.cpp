// The performance variables, and where each is read from.

#include "mpi/file/tuning.hpp"
#include "mpi/job/process.hpp"
#include "mpi/member/member_table.hpp"
#include "mpi/tools/performance_variables.hpp"
#include "mpi/tools/tools.hpp"

namespace ductile::mpi::tools {
namespace {

using messaging::Statistics;

std::uint64_t sum_over_endpoints(FunctionRef<std::uint64_t(const messaging::Endpoint&)> read) {
  std::uint64_t sum = 0;
  if (has_joined_job()) {
    for (const RequestPool* pool : local_members().request_pools()) {
      sum += read(pool->endpoint());
    }
  }
  return sum;
}

template <RelaxedCounter Statistics::*Member>
std::uint64_t of_endpoints() {
  return sum_over_endpoints(
      [](const messaging::Endpoint& endpoint) { return (endpoint.statistics().*Member).value(); });
}

std::uint64_t unexpected_so_far() {
  return sum_over_endpoints(
      [](const messaging::Endpoint& endpoint) { return endpoint.unexpected_total().value(); });
}

std::uint64_t unexpected_now() {
  return sum_over_endpoints(
      [](const messaging::Endpoint& endpoint) { return endpoint.unexpected_now().value(); });
}

template <std::atomic<std::uint64_t> FileStatistics::*Member>
std::uint64_t of_files() {
  return the_file_statistics.*Member;
}

template <Kind Wanted>
std::uint64_t live_objects() {
  return the_objects->published(Wanted).size();
}

template <runtime::JobEvent::Kind Wanted>
std::uint64_t of_events() {
  return the_tools->events.times_heard(Wanted);
}

constexpr int counter = constant::t_pvar_class_counter;
constexpr int aggregate = constant::t_pvar_class_aggregate;
constexpr int level = constant::t_pvar_class_level;

constexpr PerformanceVariable variables[] = {
    {{"ductile_messages_sent", "Messages sent, also those of collectives.", Category::messages},
     counter,
     of_endpoints<&Statistics::messages_sent>},
    {{"ductile_bytes_sent", "The bytes of the messages sent.", Category::messages},
     aggregate,
     of_endpoints<&Statistics::bytes_sent>},
    {{"ductile_messages_received", "Messages that a receive has matched.", Category::messages},
     counter,
     of_endpoints<&Statistics::messages_received>},
    {{"ductile_bytes_received", "The bytes of the messages received.", Category::messages},
     aggregate,
     of_endpoints<&Statistics::bytes_received>},
    {{"ductile_rendezvous_sends",
      "Sends that were large, synchronous or out of credit, and so waited for a receive.",
      Category::messages},
     counter,
     of_endpoints<&Statistics::rendezvous_sends>},
    {{"ductile_unexpected_messages", "Messages that were taken in before a receive for them.",
      Category::messages},
     counter,
     unexpected_so_far},
    {{"ductile_unexpected_queue_length", "Messages that have been taken in and still wait for a receive.",
      Category::messages},
     level,
     unexpected_now},
    {{"ductile_communicators", "Communicators that the program has made and not freed.", Category::messages},
     level,
     live_objects<Kind::comm>},
    {{"ductile_open_files", "Handles to open files.", Category::files}, level, live_objects<Kind::file>},
    {{"ductile_file_reads", "System calls that read a file.", Category::files},
     counter,
     of_files<&FileStatistics::reads>},
    {{"ductile_file_bytes_read", "The bytes that they read, gaps included.", Category::files},
     aggregate,
     of_files<&FileStatistics::bytes_read>},
    {{"ductile_file_writes", "System calls that wrote a file.", Category::files},
     counter,
     of_files<&FileStatistics::writes>},
    {{"ductile_file_bytes_written", "The bytes that they wrote, gaps included.", Category::files},
     aggregate,
     of_files<&FileStatistics::bytes_written>},
    {{"ductile_file_aggregated_accesses", "Collective accesses that went through aggregators.",
      Category::files},
     counter,
     of_files<&FileStatistics::aggregated_accesses>},
    {{"ductile_failures", "Failed processes that this one has heard of.", Category::job},
     counter,
     of_events<runtime::JobEvent::Kind::failure>},
    {{"ductile_rollbacks", "Rollbacks to the Reinit region.", Category::job},
     counter,
     of_events<runtime::JobEvent::Kind::rollback>},
};

}  // namespace

std::span<const PerformanceVariable> performance_variables() {
  return variables;
}

}  // namespace ductile::mpi::tools
