#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace ductile {

/// Names a process for the whole life of a job. A replacement keeps its predecessor's id, and no other
/// process ever gets it. The high bits are the job's number, so jobs that connect can mix their processes.
enum class ProcessId : std::uint32_t {};

/// Tells apart the jobs that a user runs on a host at one time.
enum class JobNumber : std::uint32_t {};

inline constexpr std::uint32_t processes_per_job = 1 << 22;
inline constexpr std::uint32_t job_numbers = 1 << 10;

/// Names one of a job's hosts, until the job is restarted.
enum class HostId : std::uint32_t {};

/// The host on which mpiexec runs. It need not have any ranks.
inline constexpr HostId home_host{0};

/// Names an endpoint within its process. Every process has endpoint 0.
enum class EndpointIndex : std::uint32_t {};

/// Counts the job's recoveries. Nothing sent in one epoch is received in another.
enum class Epoch : std::uint32_t {};

/// The job-wide name of an endpoint, and so of a group member.
struct Address {
  ProcessId process{};
  EndpointIndex endpoint{};

  auto operator<=>(const Address&) const = default;
};

using Rank = std::int32_t;
using Tag = std::int32_t;
/// A number of elements.
using Count = std::int64_t;
/// A size in memory or on the wire.
using Bytes = std::size_t;
/// A signed distance in bytes.
using Displacement = std::int64_t;

inline constexpr Bytes kibibyte = 1024;
inline constexpr Bytes mebibyte = 1024 * kibibyte;
inline constexpr Bytes cache_line = 64;

template <class Id>
constexpr std::underlying_type_t<Id> number(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

template <class Id>
constexpr Id successor(Id id) {
  return Id{number(id) + 1};
}

constexpr JobNumber job_of(ProcessId process) {
  return JobNumber{number(process) / processes_per_job};
}

/// A process's place in its job's order of arrival. For the processes that start the job, this is the world
/// rank.
constexpr std::uint32_t ordinal_of(ProcessId process) {
  return number(process) % processes_per_job;
}

constexpr ProcessId first_process_of(JobNumber job) {
  return ProcessId{number(job) * processes_per_job};
}

/// An address as one word, for use as a key.
constexpr std::uint64_t key_of(Address address) {
  return std::uint64_t{number(address.endpoint)} << 32 | number(address.process);
}

}  // namespace ductile
