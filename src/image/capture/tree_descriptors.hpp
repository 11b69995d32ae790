#pragma once

// The descriptors that several processes of one rank's tree may have: a script's redirections, and the pipes
// and local sockets among them. Each process describes its own, and the launcher makes them anew for all.

#include "image/capture/descriptors.hpp"

namespace ductile::image {

/// FileDescription::number if another process of the tree has this descriptor's description too, and
/// otherwise 0.
int find_sharing(const StagingHeader& staging, int descriptor);

/// Each of these makes the file one of the kind `of_tree`.
void save_shared_file(CaptureContext& context, ImageWriter& writer, OpenFile& file,
                      const struct stat& status);
void save_shared_counter(ImageWriter& writer, OpenFile& file);
void save_shared_timer_or_poll(CaptureContext& context, ImageWriter& writer, OpenFile& file);
/// Fails if the pipe leads out of the tree.
void save_pipe_of_tree(CaptureContext& context, ImageWriter& writer, OpenFile& file);
/// Returns false unless it is a local socket that listens, or whose other end is in the tree or closed.
bool try_to_save_socket_of_tree(CaptureContext& context, ImageWriter& writer, OpenFile& file);

/// Whether all descriptors of the pipe's other end have been closed.
bool is_other_end_closed(const OpenFile& pipe);
/// Copies the pipe's unread bytes into saved memory without consuming them.
std::string_view peek_into_pipe(CaptureContext& context, const OpenFile& pipe);

}  // namespace ductile::image
