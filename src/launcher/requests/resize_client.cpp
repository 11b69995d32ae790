#include "launcher/requests/resize_client.hpp"

#include "base/error.hpp"

namespace ductile::launcher {
namespace {

std::string take_obstacle(const PendingRequest& request, const std::string& name) {
  const std::optional<FromJob> answer = request.take_answer();
  if (!answer) {
    fail(ErrorClass::other, "the job '{}' has ended without taking the change", name);
  }
  return std::get<ResizeResult>(*answer).obstacle;
}

}  // namespace

void evacuate_job(const std::string& name, const AskWithHosts& change) {
  const auto& host = std::get<std::string>(change.request);
  const PendingRequest request(name, change);
  request.wait_through_checkpoint(fmt::format("evacuating {}", host));
  if (const std::string obstacle = take_obstacle(request, name); !obstacle.empty()) {
    fail(ErrorClass::other, "the job '{}' cannot be moved off {}: {}", name, host, obstacle);
  }
}

void resize_job(const std::string& name, const AskWithHosts& change, os::Nanoseconds time_limit) {
  const PendingRequest request(name, change);
  const bool is_late = !request.wait(time_limit, fmt::format("waiting for {} to take the change", name));
  if (is_late) {
    request.withdraw();
  }
  const std::string obstacle = take_obstacle(request, name);
  if (!obstacle.empty() && is_late) {
    fail(ErrorClass::other, "the job '{}' has not taken the change in {:g} s (--timeout): {}", name,
         static_cast<double>(time_limit) / os::second, obstacle);
  }
  if (!obstacle.empty()) {
    fail(ErrorClass::other, "the job '{}' cannot be resized to {}: {}", name,
         std::get<AskResize>(change.request).size, obstacle);
  }
}

}  // namespace ductile::launcher
