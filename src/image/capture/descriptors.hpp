#pragma once

#include <sys/stat.h>

#include <array>
#include <span>
#include <string_view>

#include "image/capture/workshop.hpp"
#include "image/capture/writer.hpp"
#include "image/plan.hpp"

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
    /// As the new launcher's stream number `link`.
    stream,
    /// As a copy of descriptor `link`.
    duplicate,
    named,
    /// As the image's object number `link`.
    object,
    /// As an end of the pipe that entry `link` of the list is the first to hold.
    pipe,
    /// As an end of a pair of sockets, with entry `link` for the other.
    socket,
    event_counter,
    timer,
    event_poll,
  };

  int number = -1;
  Kind kind = Kind::placeholder;
  int link = 0;
  int flags = 0;
  bool closes_on_exec = false;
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
};

/// Lists the descriptors in lasting memory and tells the image of their files, or gives up at one that cannot
/// be saved. Those in `attached` become placeholders.
std::span<const OpenFile> save_descriptors(Workshop& workshop, Writer& writer, const Streams& streams,
                                           std::span<const int> attached);

/// Saves the contents of those that have no name.
void save_file_contents(Workshop& workshop, Writer& writer, std::span<const OpenFile> files);

void restore_descriptors(Workshop& workshop, std::span<const OpenFile> files, const Handover& handover);

}  // namespace ductile::image
