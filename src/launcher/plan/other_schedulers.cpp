#include "launcher/plan/other_schedulers.hpp"

#include "base/variables.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/values.hpp"
#include "launcher/options/word_file.hpp"

namespace ductile::launcher {

std::vector<HostEntry> hosts_of_other_scheduler() {
  std::vector<HostEntry> hosts;
  const auto add = [&](const std::string& origin, const std::string& name, const std::string& slots) {
    hosts.push_back(
        {.name = name, .slots = parse_count(origin + ": the count of slots", slots), .origin = origin});
  };
  if (const char* path = variables::pbs_hosts.value()) {
    for (const WordLine& line : read_word_file(path, "node file of PBS")) {
      add(line.origin, line.words.front(), "1");
    }
  } else if (const char* list = variables::lsf_hosts.value()) {
    const Words words = split(list, " ");
    for (std::size_t index = 0; index < words.size(); index += 2) {
      add(variables::lsf_hosts.name, words[index], index + 1 < words.size() ? words[index + 1] : "");
    }
  } else if (const char* file = variables::grid_engine_hosts.value()) {
    for (const WordLine& line : read_word_file(file, "host file of Grid Engine")) {
      add(line.origin, line.words.front(), line.words.size() > 1 ? line.words[1] : "1");
    }
  }
  return hosts;
}

}  // namespace ductile::launcher
