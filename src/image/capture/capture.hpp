#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/function_ref.hpp"
#include "image/board.hpp"
#include "image/capture/parking.hpp"

namespace ductile::image {

/// Makes this process one that can be saved at any later moment. Call it once, before the program has begun
/// a sleep or redirected its standard streams.
void prepare_process();

/// For whatever follows the process's changes to files. Its functions are called while the other threads are
/// parked, so they must neither allocate nor throw.
class FileWatcher {
 public:
  /// See ParkingRule.
  virtual ParkingRule parking_rule() const = 0;
  /// The threads have been parked. If it has had to rewrite code that they may be in, it returns true. They
  /// are then let go for a moment, and it is called again.
  virtual bool suspend(Workshop& workshop) = 0;
  /// How many hard links to the descriptor's file only serve to bring it back, since the program has removed
  /// it.
  virtual unsigned count_kept_links(int descriptor) const = 0;
  /// For each descriptor that is saved.
  virtual void note_descriptor(int descriptor) const = 0;
  /// In a restored process, before it opens any file, and after it has opened all. `note` is Handover::note.
  virtual void restore(const char* note) = 0;
  virtual void finish_restoring() const = 0;
  /// The threads are about to go on.
  virtual void resume() = 0;

 protected:
  ~FileWatcher() = default;
};

/// The cause of a failed capture that another try may not meet.
class PassingObstacle : public Error {
 public:
  using Error::Error;
};

struct CaptureOrder {
  /// The image, which must not exist yet.
  std::string path;
  /// Descriptors and mappings that the caller will replace. They return as /dev/null and as zeros.
  std::vector<int> attached_descriptors;
  std::vector<std::uint64_t> attached_mappings;
  /// A variable's value that a restored process must never show in /proc. It returns empty.
  char* stale_value = nullptr;
  FileWatcher* watcher = nullptr;
};

/// These are called while the other threads are parked, so they must neither allocate nor throw.
struct CaptureReports {
  FunctionRef<void()> parked;
  FunctionRef<void()> written;
  /// In a process that has been made from the image, with Handover::note.
  FunctionRef<void(const char*)> restored;
};

/// Parks the other threads, waits for the board's stage `writing`, writes the image, and waits for the stage
/// `over`. If it fails, with the cause, the process goes on unharmed. It also returns in each process that is
/// made from the image, and says whether this is one.
///
/// The caller must hold no lock that names its owner, such as a recursive or robust mutex.
bool capture(const CaptureOrder& order, Board& board, const CaptureReports& reports);

/// Writes an image that holds only the contents of these memory files, as its objects in this order. The
/// processes on the board may have them mapped too.
void save_memory_files(const std::string& path, std::span<const int> files, Board& board);

}  // namespace ductile::image
