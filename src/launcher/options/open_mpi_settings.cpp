#include "launcher/options/open_mpi_settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "launcher/common/command_error.hpp"
#include "launcher/common/files.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/word_file.hpp"

namespace ductile::launcher {
namespace {

/// Reads one line of a tune file, which has flags or is as "name = value". A parameter that `settings`
/// already has keeps its value.
void read_tune_line(const WordLine& line, OpenMpiSettings& settings, Words& assignments) {
  const Words& words = line.words;
  if (!words.front().starts_with('-')) {
    const Words parts = split(fmt::to_string(fmt::join(words, "")), "=");
    settings.parameters.emplace(
        parts.empty() ? "" : parts.front(),
        parts.empty() ? "" : fmt::to_string(fmt::join(parts.begin() + 1, parts.end(), "=")));
    return;
  }
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string& flag = words[index];
    if ((flag == "-x" || flag == "--x") && index + 1 < words.size()) {
      assignments.push_back(words[++index]);
    } else if (flag.starts_with('-') && flag.ends_with("mca") && index + 2 < words.size()) {
      settings.parameters.emplace(words[index + 1], words[index + 2]);
      index += 2;
    } else {
      fail_usage("{}: a tune file takes only -x and --mca; give '{}' on the command line", line.origin, flag);
    }
  }
}

}  // namespace

Environment OpenMpiSettings::read_tune_files() {
  for (const char* name : {"mca_base_param_files", "mca_param_files", "mca_base_envar_file_prefix"}) {
    if (parameters.contains(name)) {
      std::ranges::copy(split(parameters[name], ",:"), std::back_inserter(tune_files));
    }
  }
  Words assignments;
  for (const std::string& path : tune_files) {
    // A name that is no file here may be one of the sets that Open MPI installs.
    for (const WordLine& line : split_into_words(read_file(path).value_or(""), path)) {
      read_tune_line(line, *this, assignments);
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
