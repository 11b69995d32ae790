#pragma once

#include "image/capture/capture.hpp"

namespace ductile::undo {

/// Takes the hook of the undo log through a checkpoint, and installs it if this is the first.
class HookWatcher final : public image::FileWatcher {
 public:
  /// `agent_socket` leads to the agent, if the process has a link.
  explicit constexpr HookWatcher(int agent_socket = -1) : agent_socket_(agent_socket) {}

  image::ParkingRule parking_rule() const override;
  bool suspend(image::CaptureContext& context, const char* agent) override;
  unsigned count_kept_links(int descriptor) const override;
  void note_descriptor(int descriptor) const override;
  void restore(const char* agent) override;
  void finish_restoring() const override;
  void resume() override;

 private:
  int agent_socket_;
  bool is_attached_ = false;
};

/// Makes this process one that can be saved, as a rank or as a companion of one. Call it once, as the library
/// is loaded.
void prepare_to_be_saved();
/// The value of the variable that names the agent, as the process was started with it, or null.
char* initial_agent_variable();

/// The companion library exports a function of this name, which takes no arguments. It returns whether that
/// library has withdrawn from the process, so that the MPI library can take its place.
inline constexpr const char* withdrawing_function = "ductile_withdraw_companion";

}  // namespace ductile::undo
