#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/function_ref.hpp"
#include "image/capture/image_writer.hpp"
#include "image/capture/parking.hpp"
#include "image/shared_checkpoint_state.hpp"

namespace ductile::image {

/// Makes this process one that can be saved at any later moment. Call it once, before the program has begun
/// a sleep or redirected its standard streams.
void prepare_process();
/// Undoes that, for a copy of this code that another is to replace. It does nothing, and returns false, in a
/// process that this copy has restored.
bool try_to_withdraw_from_process();

/// How the undo log's hook, which tracks the process's changes to files, takes part in a capture. These
/// functions are called while the other threads are parked, so they must neither allocate nor throw.
class FileWatcher {
 public:
  /// Says where a thread may be parked.
  virtual ParkingRule parking_rule() const = 0;
  /// Called once the threads are parked, with the name of their agent. It returns true if it has rewritten
  /// code that they may be in. The threads are then released for a moment, and it is called again.
  virtual bool suspend(CaptureContext& context, const char* agent) = 0;
  /// How many hard links to the descriptor's file exist only because the undo log keeps a file that the
  /// program has removed.
  virtual unsigned count_kept_links(int descriptor) const = 0;
  /// Called for each descriptor that is saved.
  virtual void note_descriptor(int descriptor) const = 0;
  /// In a restored process, `restore` is called before any file is reopened, and `finish_restoring` after all
  /// are. `note` is Handover::note.
  virtual void restore(const char* note) = 0;
  virtual void finish_restoring() const = 0;
  /// Called just before the threads are released.
  virtual void resume() = 0;

 protected:
  ~FileWatcher() = default;
};

struct CaptureRequest {
  /// The path of the staging file.
  const char* staging = nullptr;
  /// Descriptors that the caller will replace, and that are not saved. They are restored as /dev/null.
  std::span<const int> attached_descriptors;
  /// Whether the process was forked from a rank, whose memory for messages is of no use to it.
  bool is_forked_from_rank = false;
  /// The value of the variable that names the agent, as the process was started with it. A launcher that dies
  /// kills its processes by that, so a restart changes it in place.
  char* agent_variable = nullptr;
  FileWatcher* watcher = nullptr;
};

struct CaptureOutcome {
  /// `obstructed` is a failure that may be gone at the next attempt.
  enum class Kind : std::uint8_t { over, restored, failed, obstructed };

  Kind kind{};
  std::array<char, 1024> failure{};
};

/// These are called while the other threads are parked, so they must neither allocate nor throw.
struct CaptureCallbacks {
  FunctionRef<void()> parked;
  FunctionRef<void()> written;
  /// Called in a process that is restored from the image, with Handover::note.
  FunctionRef<void(const char*)> restored;
};

/// Saves this process: parks the other threads, waits for the stage `writing`, stages the image, and waits
/// for the stage `over`. After a failure the process goes on unharmed. It returns again in each process that
/// is restored from the image. It allocates nothing, so a signal handler may call it.
CaptureOutcome capture(const CaptureRequest& request, SharedCheckpointState& shared_state,
                       const CaptureCallbacks& callbacks);

/// Stages an image that holds only the contents of these memory files, as its objects in this order.
/// Processes that take part in the same checkpoint may have the files mapped too.
void save_memory_files(Staging staging, std::span<const int> files, SharedCheckpointState& shared_state);

}  // namespace ductile::image
