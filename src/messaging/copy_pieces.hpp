#pragma once

#include <algorithm>
#include <limits>
#include <span>

#include "base/checked.hpp"
#include "os/shared_memory.hpp"
#include "transport/shm/copy_claims.hpp"

namespace ductile::messaging {

/// How both sides cut a direct copy into pieces: in halves, since each piece costs a system call, but small
/// enough that neither side waits long for the other's last.
class CopyPieces {
 public:
  using Piece = transport::shm::CopyClaims::Piece;

  explicit CopyPieces(Bytes total)
      : total_(total),
        each_(round_up(std::max(std::min(divide_rounding_up(total, Bytes{2}), largest_usual),
                                divide_rounding_up(total, Bytes{std::numeric_limits<Piece>::max()})),
                       os::smallest_page)) {}

  Piece count() const { return static_cast<Piece>(divide_rounding_up(total_, each_)); }
  Bytes offset_of(Piece piece) const { return piece * each_; }
  std::span<std::byte> part_of(std::byte* buffer, Piece piece) const {
    return {buffer + offset_of(piece), std::min(each_, total_ - offset_of(piece))};
  }

 private:
  static constexpr Bytes largest_usual = 256 * kibibyte;

  Bytes total_;
  Bytes each_;
};

}  // namespace ductile::messaging
