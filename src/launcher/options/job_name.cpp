#include "launcher/options/job_name.hpp"

#include <algorithm>
#include <cctype>

#include "launcher/common/command_error.hpp"

namespace ductile::launcher {
namespace {

constexpr Bytes max_name = 80;
/// A default name leaves room for a number at its end.
constexpr Bytes max_made_name = 64;

bool is_control(char letter) {
  return std::iscntrl(static_cast<unsigned char>(letter)) != 0;
}

}  // namespace

std::string default_job_name(const std::string& program) {
  std::string name = program.substr(program.rfind('/') + 1, max_made_name);
  std::replace_if(name.begin(), name.end(), is_control, '_');
  return name.starts_with('-') ? '_' + name : name;
}

void check_job_name(const std::string& name) {
  if (name.empty() || name.size() > max_name || name.starts_with('-') ||
      name.find('/') != std::string::npos || std::any_of(name.begin(), name.end(), is_control)) {
    fail_usage(
        "'{}' is not a job name: it needs 1 to {} bytes, no slash or control character, and no dash in front",
        name, max_name);
  }
}

}  // namespace ductile::launcher
