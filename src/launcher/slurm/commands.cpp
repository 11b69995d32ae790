#include "launcher/slurm/commands.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "launcher/common/text.hpp"
#include "launcher/slurm/job_step.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

std::string shell_line_for(const Words& words) {
  std::string line = "exec env";
  const Environment kept = environment_for_slurm();
  for (const auto& [name, value] : own_environment()) {
    line += kept.contains(name) ? "" : " -u " + quote_for_shell(name);
  }
  for (const std::string& word : words) {
    line += ' ' + quote_for_shell(word);
  }
  return line;
}

}  // namespace

SlurmCommand::SlurmCommand(const Words& words)
    : output_(::popen((shell_line_for(words) + " </dev/null 2>/dev/null").c_str(), "re"), ::pclose) {
  if (!output_) {
    os::fail_with_errno("run " + words.front(), os::Attempted::new_task);
  }
}

std::string SlurmCommand::finish() {
  std::string text;
  std::array<char, 4096> piece;
  while (const std::size_t size = std::fread(piece.data(), 1, piece.size(), output_.get())) {
    text.append(piece.data(), size);
  }
  constexpr int not_found = 127;
  const int status = ::pclose(output_.release());
  has_failed_ = status > 0 && WEXITSTATUS(status) != not_found;
  return text;
}

void become_slurm_command(const Words& words) {
  ::execl("/bin/sh", "sh", "-c", (shell_line_for(words) + " </dev/null").c_str(), nullptr);
  os::fail_with_errno("run " + words.front());
}

}  // namespace ductile::launcher
