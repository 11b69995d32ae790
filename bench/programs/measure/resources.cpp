// Memory, in MiB, and processor time. Each of these needs a job of its own, which has done nothing else.

#include <mpi.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>

#include "measure.hpp"

namespace ductile::bench {
namespace {

constexpr double mebibyte = 1024 * 1024;

/// What is allocated to the memfds of Ductile that this rank has open, whether or not anyone maps it.
double open_segment_mebibytes() {
  std::map<ino_t, double> bytes_by_file;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed_meanwhile;
    const std::string target = std::filesystem::read_symlink(entry, closed_meanwhile);
    struct stat status {};
    if (target.starts_with("/memfd:ductile") && stat(entry.path().c_str(), &status) == 0) {
      bytes_by_file[status.st_ino] = static_cast<double>(status.st_blocks) * S_BLKSIZE;
    }
  }
  double total = 0;
  for (const auto& file : bytes_by_file) {
    total += file.second / mebibyte;
  }
  return total;
}

/// `waiting-cpu:SECONDS` is the percentage of a core that rank 0 uses while it waits that long for a message.
void waiting_cpu(const Request& request) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = seconds_now();
  const std::clock_t used_before = std::clock();
  if (world_rank() == 0) {
    MPI_Recv(nullptr, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    sleep(request.numbers.at(0));
    MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
  const double used = static_cast<double>(std::clock() - used_before) / CLOCKS_PER_SEC;
  report(request, 100 * used / (seconds_now() - start));
}

/// The pages that no other process shares, after a first barrier.
void idle_memory(const Request& request) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double held =
      own_mebibytes("smaps_rollup", "Private_Clean") + own_mebibytes("smaps_rollup", "Private_Dirty");
  report(request, largest_of_all_ranks(held));
}

/// `transport-memory:BYTES:TIMES` is the job's shared memory in total, after all-to-alls with such blocks.
void transport_memory(const Request& request) {
  const int bytes = request.numbers.at(0);
  const int rank = world_rank();
  const std::size_t ranks = world_size();
  const Pages sent(ranks * bytes);
  const Pages received(ranks * bytes);
  for (std::size_t block = 0; block < ranks; ++block) {
    std::memcpy(sent.data() + block * bytes, &rank, sizeof rank);
  }
  for (int time = 0; time < request.numbers.at(1); ++time) {
    MPI_Alltoall(sent.data(), bytes, MPI_BYTE, received.data(), bytes, MPI_BYTE, MPI_COMM_WORLD);
  }
  for (std::size_t block = 0; block < ranks; ++block) {
    const int sender = static_cast<int>(block);
    expect(std::memcmp(received.data() + block * bytes, &sender, sizeof sender) == 0,
           "a block from every rank");
  }

  MPI_Barrier(MPI_COMM_WORLD);
  const double share = own_mebibytes("smaps_rollup", "Pss_Shmem");
  double mapped = 0;
  MPI_Allreduce(&share, &mapped, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  report(request, std::max(mapped, open_segment_mebibytes()));
}

/// `flood:BYTES:COUNT` is how far either rank's memory rises when rank 0 sends that many messages, while rank
/// 1 spends its first second inside MPI, waiting for something else.
void flood(const Request& request) {
  constexpr int flood_tag = 0;
  constexpr int last_tag = 1;
  const int bytes = request.numbers.at(0);
  const int count = request.numbers.at(1);
  const Pages message(bytes, 1);
  MPI_Barrier(MPI_COMM_WORLD);
  const double before = own_mebibytes("status", "VmRSS");
  if (world_rank() == 0) {
    for (int sent = 0; sent < count; ++sent) {
      MPI_Send(message.data(), bytes, MPI_BYTE, 1, flood_tag, MPI_COMM_WORLD);
    }
    MPI_Send(nullptr, 0, MPI_BYTE, 1, last_tag, MPI_COMM_WORLD);
  } else {
    MPI_Request last = MPI_REQUEST_NULL;
    MPI_Irecv(nullptr, 0, MPI_BYTE, 0, last_tag, MPI_COMM_WORLD, &last);
    const double end = seconds_now() + 1;
    for (int arrived = 0; arrived == 0 && seconds_now() < end;) {
      MPI_Test(&last, &arrived, MPI_STATUS_IGNORE);
    }
    for (int received = 0; received < count; ++received) {
      MPI_Recv(message.data(), bytes, MPI_BYTE, 0, flood_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&last, MPI_STATUS_IGNORE);
  }
  report(request, largest_of_all_ranks(own_mebibytes("status", "VmHWM") - before));
}

}  // namespace

double own_mebibytes(const std::string& file, const std::string& field) {
  std::ifstream lines("/proc/self/" + file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(field + ":")) {
      return std::stod(line.substr(field.size() + 1)) * 1024 / mebibyte;
    }
  }
  throw std::runtime_error("/proc/self/" + file + " has no " + field);
}

Catalogue resource_measurements() {
  return {{"waiting-cpu", waiting_cpu},
          {"idle-memory", idle_memory},
          {"transport-memory", transport_memory},
          {"flood", flood}};
}

}  // namespace ductile::bench
