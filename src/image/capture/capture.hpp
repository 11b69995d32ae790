#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/function_ref.hpp"
#include "image/capture/parking.hpp"
#include "image/shared_checkpoint_state.hpp"

namespace ductile::image {

/// Makes this process one that can be saved at any later moment. Call it once, before the program has begun
/// a sleep or redirected its standard streams.
void prepare_process();

/// How the undo log's hook, which tracks the process's changes to files, takes part in a capture. These
/// functions are called while the other threads are parked, so they must neither allocate nor throw.
class FileWatcher {
 public:
  /// Says where a thread may be parked.
  virtual ParkingRule parking_rule() const = 0;
  /// Called once the threads are parked. It returns true if it has rewritten code that they may be in. The
  /// threads are then released for a moment, and it is called again.
  virtual bool suspend(CaptureContext& context) = 0;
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

/// A capture has failed because of an obstacle that may be gone at the next attempt.
class TransientCaptureError : public Error {
 public:
  using Error::Error;
};

struct CaptureRequest {
  /// The image, which must not exist yet.
  std::string path;
  /// Descriptors and mappings that the caller will replace, and that are not saved. They are restored as
  /// /dev/null and as zeros.
  std::vector<int> attached_descriptors;
  std::vector<std::uint64_t> attached_mappings;
  /// The value of an environment variable that a restored process must never show in /proc. It is restored
  /// empty.
  char* stale_value = nullptr;
  FileWatcher* watcher = nullptr;
};

/// These are called while the other threads are parked, so they must neither allocate nor throw.
struct CaptureCallbacks {
  FunctionRef<void()> parked;
  FunctionRef<void()> written;
  /// Called in a process that is restored from the image, with Handover::note.
  FunctionRef<void(const char*)> restored;
};

/// Saves this process: parks the other threads, waits for the stage `writing`, writes the image, and waits
/// for the stage `over`. On failure it throws the cause, and the process goes on unharmed. It returns false
/// in the saved process, and returns again, with true, in each process that is restored from the image.
///
/// The caller must hold no lock that names its owner, such as a recursive or robust mutex.
bool capture(const CaptureRequest& request, SharedCheckpointState& shared_state,
             const CaptureCallbacks& callbacks);

/// Writes an image that holds only the contents of these memory files, as its objects in this order.
/// Processes that take part in the same checkpoint may have the files mapped too.
void save_memory_files(const std::string& path, std::span<const int> files,
                       SharedCheckpointState& shared_state);

}  // namespace ductile::image
