#include "launcher/requests/checkpoint_client.hpp"

#include "base/error.hpp"
#include "launcher/common/format.hpp"
#include "launcher/requests/pending_request.hpp"

namespace ductile::launcher {

std::string checkpoint_job(const std::string& name, bool stops) {
  // A stuck reader of its output can keep a stopped job from ending.
  constexpr os::Nanoseconds time_to_end = 10 * os::second;
  const PendingRequest request(name, AskCheckpoint{stops});
  request.wait_through_checkpoint(fmt::format("saving {}", name));
  const std::optional<FromJob> answer = request.take_answer();
  if (!answer) {
    fail(ErrorClass::other, "the job '{}' has ended without a checkpoint", name);
  }
  const auto& [failure, saved] = std::get<CheckpointResult>(*answer);
  if (failure) {
    fail(ErrorClass::other, "the checkpoint of '{}' has failed, and the job goes on: {}", name, *failure);
  }
  // Wait for the end, so that a restart finds the job's name and directory free.
  if (stops) {
    request.wait_for_end_of_job(time_to_end);
  }
  return fmt::format("checkpoint {} is in {} ({} ranks, {})\n", saved->number, saved->path, saved->ranks,
                     as_size(saved->bytes));
}

}  // namespace ductile::launcher
