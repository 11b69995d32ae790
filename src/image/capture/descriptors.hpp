#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <span>
#include <string_view>

#include "image/capture/parking.hpp"
#include "image/capture/writer.hpp"
#include "image/plan.hpp"
#include "image/workshop.hpp"

namespace ductile::image {

struct Identity {
  dev_t device = 0;
  ino_t inode = 0;

  bool operator==(const Identity&) const = default;
};

/// What standard input, output and error are at this moment.
using Streams = std::array<Identity, 3>;
Streams identify_streams();

/// An open descriptor, and how it returns.
struct OpenFile {
  enum class Kind : std::uint8_t {
    /// As /dev/null, which keeps the number taken.
    placeholder,
    /// As a descriptor that can be neither read nor written.
    defunct,
    /// As the new launcher's descriptor of the same number if that is a pipe or terminal to write to, and
    /// else as
    /// a defunct one.
    outlet,
    /// As the new launcher's stream number `link`.
    stream,
    /// As a copy of descriptor `link`.
    duplicate,
    named,
    /// By name if the new host has such a file of the kernel's, and else as a defunct one.
    kernel_file,
    /// Likewise, in the new process's directory in /proc, or in that of its thread that had the id `link`.
    own_kernel_file,
    /// As the image's object number `object`.
    object,
    /// As the image's description number `link`, which the launcher opens.
    inherited,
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
  std::uint32_t object = Description::no_object;
  int flags = 0;
  bool closes_on_exec = false;
  /// For one that is inherited.
  bool is_used = false;
  off_t offset = 0;
  Identity identity;
  mode_t mode = 0;
  std::string_view path;
  /// Its file in /proc/self/fdinfo.
  std::string_view details;
  /// What waits in a pipe or socket, and how much could in a pipe.
  std::string_view contents;
  int capacity = 0;
  int socket_type = 0;

  bool is_for_writing() const { return (flags & O_ACCMODE) != O_RDONLY; }
};

/// Lists the descriptors in lasting memory and tells the image of their files, or gives up at one that cannot
/// be saved. Those in `attached` become placeholders.
/// `count_kept_links` is as in FileWatcher.
std::span<const OpenFile> save_descriptors(Workshop& workshop, Writer& writer, const Streams& streams,
                                           std::span<const int> attached,
                                           FunctionRef<unsigned(int)> count_kept_links);

/// The threads must have their new ids.
void restore_descriptors(Workshop& workshop, std::span<const OpenFile> files, const Handover& handover,
                         const ParkedThread* threads);

}  // namespace ductile::image
