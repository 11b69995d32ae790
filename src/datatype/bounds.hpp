#pragma once

#include <optional>

#include "base/ids.hpp"

namespace ductile::datatype {

struct Span {
  Displacement low = 0;
  Displacement high = 0;

  /// Fails if the length does not fit in a Displacement.
  Displacement length() const;
};

/// All that a type map's bounds depend on. Every operation fails where a displacement would overflow.
struct Bounds {
  std::optional<Span> data;
  /// Where the explicit markers lie. They outrank the data, in every type made from this one too.
  std::optional<Span> lower_markers;
  std::optional<Span> upper_markers;
  Bytes alignment = 1;

  Bounds shifted(Displacement distance) const;
  Bounds repeated(Count count, Displacement stride) const;
  void include(const Bounds& other);

  /// The lower and the upper bound. Unless a marker sets it, the upper one is padded for alignment.
  Span resolve() const;
};

}  // namespace ductile::datatype
