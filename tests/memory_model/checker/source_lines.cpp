#include "checker/source_lines.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <memory>

#include "os/descriptor.hpp"

namespace ductile::memory_model {
namespace {

SourceLine read_line(const std::string& path, int number) {
  std::ifstream file(path);
  std::string text;
  for (int read = 0; read < number; ++read) {
    std::getline(file, text);
  }
  return {path.substr(path.rfind('/') + 1), number, text.erase(0, text.find_first_not_of(' '))};
}

}  // namespace

std::map<Site, SourceLine> find_source_lines(const std::set<Site>& sites) {
  const Site load_address = _r_debug.r_map->l_addr;
  // addr2line inherits this descriptor.
  const os::Descriptor executable(::open("/proc/self/exe", O_RDONLY));
  std::string command =
      fmt::format("'{}' --addresses --inlines -e /dev/fd/{} 0", ADDR2LINE, executable.get());
  for (const Site site : sites) {
    command += fmt::format(" {:x}", site - load_address);
  }
  const std::unique_ptr<FILE, int (*)(FILE*)> output(::popen(command.c_str(), "r"), ::pclose);
  std::map<Site, SourceLine> lines;
  Site site = 0;
  // Each address is followed by a path and line for each inlined call, the innermost first.
  for (std::array<char, 4096> buffer{}; std::fgets(buffer.data(), buffer.size(), output.get()) != nullptr;) {
    const std::string line = buffer.data();
    if (line.starts_with("0x")) {
      site = std::stoull(line, nullptr, 16) + load_address;
    } else if (line.starts_with(SOURCE_ROOT) && !lines.contains(site)) {
      const std::size_t colon = line.rfind(':');
      lines[site] = read_line(line.substr(0, colon), std::atoi(&line[colon + 1]));
    }
  }
  return lines;
}

}  // namespace ductile::memory_model
