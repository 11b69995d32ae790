#include "launcher/options/checkpoint_settings.hpp"

#include <csignal>
#include <cstring>

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"

namespace ductile::launcher {

std::string default_checkpoint_directory(const std::string& job_name) {
  return job_name + ".checkpoint";
}

int parse_checkpoint_signal(const std::string& what, const std::string& text) {
  const std::string wanted = lower_case(text);
  for (const int signal :
       {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGCONT, SIGURG, SIGXCPU}) {
    const std::string name = lower_case(::sigabbrev_np(signal));
    if (wanted == name || wanted == "sig" + name || wanted == std::to_string(signal)) {
      return signal;
    }
  }
  fail_usage("{} does not know '{}'; use USR1, USR2, TERM, INT, HUP, QUIT, ALRM, CONT, URG or XCPU", what,
             text);
}

}  // namespace ductile::launcher
