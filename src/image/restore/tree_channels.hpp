#pragma once

#include <map>

#include "image/restore/descriptions.hpp"

namespace ductile::image {

/// Makes anew what the processes of one rank's tree have shared with each other: pipes and local sockets with
/// their unread bytes, event counters, timers, epoll instances and open files. The restorers inherit them
/// all. This object must go as soon as they have, or no reader would see its pipe's end.
class TreeChannels {
 public:
  TreeChannels(std::span<const ImageFile* const> images, RestoredDescriptions& files);

  /// Sets the entries of `descriptors` for those of the image's descriptions that are of the tree.
  void fill_in(const ImageFile& image, std::span<int> descriptors) const;

 private:
  struct Pair {
    os::Descriptor first;
    os::Descriptor second;
  };

  os::Descriptor open(const ImageFile& image, const FileDescription& description,
                      RestoredDescriptions& files);
  os::Descriptor open_pipe_end(const FileDescription& description, std::string_view contents);
  os::Descriptor open_socket(const FileDescription& description, std::string_view contents);

  std::map<DescriptionKey, os::Descriptor> opened_;
  /// By the pipe's inode, or by the lower of the two sockets'.
  std::map<std::uint64_t, Pair> pipes_;
  std::map<std::uint64_t, Pair> sockets_;
};

}  // namespace ductile::image
