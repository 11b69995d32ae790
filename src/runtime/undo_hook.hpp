#pragma once

#include "image/capture/capture.hpp"
#include "runtime/agent_link.hpp"

namespace ductile::runtime {

/// Takes the hook of the undo log through one checkpoint, and installs it if this is the first.
class UndoHook final : public image::FileWatcher {
 public:
  /// Call it once as the library is loaded, before image::prepare_process.
  static void prepare();

  explicit UndoHook(const AgentLink& link);

  image::ParkingRule parking_rule() const override;
  bool suspend(image::CaptureContext& context) override;
  unsigned count_kept_links(int descriptor) const override;
  void note_descriptor(int descriptor) const override;
  void restore(const char* agent) override;
  void finish_restoring() const override;
  void resume() override;

 private:
  int agent_socket_;
  bool is_attached_ = false;
};

}  // namespace ductile::runtime
