#include "footprint.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace ductile::bench {
namespace {

double private_bytes(const std::filesystem::path& process) {
  std::ifstream lines(process / "smaps_rollup");
  const std::string field = "Anonymous:";
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(field)) {
      return std::stod(line.substr(field.size())) * 1024;
    }
  }
  throw std::runtime_error(process.string() + " does not show its memory");
}

}  // namespace

Footprint Footprint::now() {
  const std::filesystem::path launcher = "/proc/" + std::to_string(getppid());
  expect(std::filesystem::read_symlink(launcher / "exe").filename() == "mpiexec", "mpiexec as the parent");
  // mpiexec may still be cleaning up after the latest change.
  usleep(100000);
  Footprint footprint;
  std::map<ino_t, double> bytes_by_file;
  for (const auto& process : {launcher, std::filesystem::path("/proc/self")}) {
    footprint.bytes += private_bytes(process);
    for (const auto& entry : std::filesystem::directory_iterator(process / "fd")) {
      ++footprint.descriptors;
      std::error_code closed_meanwhile;
      const std::string target = std::filesystem::read_symlink(entry, closed_meanwhile);
      struct stat status {};
      if (target.starts_with("/memfd:") && stat(entry.path().c_str(), &status) == 0) {
        bytes_by_file[status.st_ino] = static_cast<double>(status.st_blocks) * S_BLKSIZE;
      }
    }
  }
  for (const auto& file : bytes_by_file) {
    footprint.bytes += file.second;
  }
  return footprint;
}

void report_rise(const Request& request, const Footprint& before, const Footprint& after) {
  report(request, (after.bytes - before.bytes) / 1024);
  report(request, after.descriptors - before.descriptors);
}

}  // namespace ductile::bench
