#pragma once

#include <map>
#include <optional>
#include <span>

#include "undo/playback/history.hpp"

namespace ductile::undo {

/// What the logs tell of the bytes that a file had at the checkpoint.
class OldContents {
 public:
  /// Bytes of the file's old extent, and the oldest record about them, which is the one that counts.
  struct Piece {
    Range range;
    const SavedRange* saved;
  };

  OldContents(const PathHistory& history, const std::vector<std::string>& logs);

  /// By their ends.
  const std::map<std::uint64_t, Piece>& pieces() const { return pieces_; }
  /// Reads from the offset, within the piece.
  void read(const Piece& piece, std::uint64_t offset, std::span<std::byte> bytes);

  /// Whether the file at the path, with all pieces put back, would be as its witnesses have seen it.
  bool agrees_with_witnesses(const std::string& path);

 private:
  const PathHistory& history_;
  const std::vector<std::string>& logs_;
  std::map<std::uint64_t, Piece> pieces_;
  std::optional<std::pair<std::size_t, OpenFile>> open_log_;
};

}  // namespace ductile::undo
