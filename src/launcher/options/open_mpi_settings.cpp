#include "launcher/options/open_mpi_settings.hpp"

#include <cstdlib>

#include "launcher/common/files.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/word_file.hpp"

namespace ductile::launcher {
namespace {

/// Reads one line of a tune file. A parameter that `settings` already has keeps its value.
void read_tune_line(const Words& words, OpenMpiSettings& settings, Words& assignments) {
  for (std::size_t index = 0; index + 1 < words.size(); ++index) {
    const std::string& flag = words[index];
    if (flag == "-x" || flag == "--x") {
      assignments.push_back(words[++index]);
    } else if ((flag == "-mca" || flag == "--mca") && index + 2 < words.size()) {
      settings.parameters.emplace(words[index + 1], words[index + 2]);
      index += 2;
    }
  }
}

}  // namespace

Environment OpenMpiSettings::read_tune_files() {
  Words assignments;
  for (const std::string& path : tune_files) {
    // A name that is no file here may be one of the sets that Open MPI installs.
    for (const WordLine& line : split_into_words(read_file(path).value_or(""), path)) {
      read_tune_line(line.words, *this, assignments);
    }
  }
  parameters.emplace("mca_base_env_list_delimiter", ";");
  for (const std::string& entry :
       split(parameters["mca_base_env_list"], parameters["mca_base_env_list_delimiter"])) {
    assignments.push_back(entry);
  }
  Environment environment;
  for (const std::string& assignment : assignments) {
    const auto equals = assignment.find('=');
    if (equals != std::string::npos) {
      environment[assignment.substr(0, equals)] = assignment.substr(equals + 1);
    } else if (const char* inherited = std::getenv(assignment.c_str())) {
      environment[assignment] = inherited;
    }
  }
  return environment;
}

}  // namespace ductile::launcher
