#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <span>
#include <string_view>

#include "image/capture/image_writer.hpp"
#include "image/capture/parking.hpp"
#include "image/capture_context.hpp"
#include "image/plan.hpp"

namespace ductile::image {

/// What standard input, output and error are at this moment.
Streams identify_streams();

/// A descriptor that was open at the checkpoint. `kind` says as what it is restored.
struct OpenFile {
  enum class Kind : std::uint8_t {
    /// As /dev/null, which keeps the number taken.
    placeholder,
    /// As a descriptor that can be neither read nor written.
    unusable,
    /// As the new launcher's descriptor of the same number, if that is a pipe or terminal to write to.
    /// Otherwise as an unusable descriptor.
    inherited_output,
    /// As the new launcher's stream number `link`.
    stream,
    /// As a copy of descriptor `link`.
    duplicate,
    named,
    /// A file in /proc or /sys: by its name if the new host has it, and otherwise as an unusable descriptor.
    kernel_file,
    /// Like `kernel_file`, but in the new process's directory in /proc, or in that of its thread that had the
    /// id `link`.
    own_kernel_file,
    /// As the image's object number `object`.
    object,
    /// As the image's description number `link`, which the launcher opens.
    inherited,
    /// The same, for a description that the process shares with others of its tree, and not with the
    /// launcher.
    of_tree,
    /// As an end of the pipe that entry `link` of the list is the first to hold.
    pipe,
    /// As an end of a pair of sockets, with entry `link` for the other.
    socket,
    /// As a socket whose peer has closed the connection.
    hung_up_socket,
    event_counter,
    timer,
    event_poll,
  };

  int number = -1;
  Kind kind = Kind::placeholder;
  int link = 0;
  /// The object that holds its contents, if one does.
  std::uint32_t object = FileDescription::no_object;
  int flags = 0;
  bool closes_on_exec = false;
  /// Whether an inherited file has been read or written.
  bool is_used = false;
  off_t offset = 0;
  FileId identity;
  mode_t mode = 0;
  std::string_view path;
  /// The text of its file in /proc/self/fdinfo.
  std::string_view details;
  /// The unread bytes of a pipe or socket, and the size of a pipe's buffer.
  std::string_view contents;
  int capacity = 0;
  int socket_type = 0;

  bool is_for_writing() const { return (flags & O_ACCMODE) != O_RDONLY; }
  bool is_event_counter() const { return path == "anon_inode:[eventfd]"; }
  bool is_timer() const { return path == "anon_inode:[timerfd]"; }
  bool is_event_poll() const { return path == "anon_inode:[eventpoll]"; }
};

/// Lists the descriptors in saved memory, and adds their files to the image. It fails at a descriptor that
/// cannot be saved. Those in `attached` become placeholders. For `count_kept_links`, see FileWatcher in
/// capture.hpp.
std::span<const OpenFile> save_descriptors(CaptureContext& context, ImageWriter& writer,
                                           const Streams& streams, std::span<const int> attached,
                                           FunctionRef<unsigned(int)> count_kept_links);

/// Reopens the saved descriptors. Call it after the threads have got their new ids.
void restore_descriptors(CaptureContext& context, std::span<const OpenFile> files, const Handover& handover,
                         const ParkedThread* threads);

}  // namespace ductile::image
