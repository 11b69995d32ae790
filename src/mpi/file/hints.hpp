#pragma once

#include <sys/types.h>

#include "mpi/comm/comm.hpp"
#include "mpi/info/info.hpp"

namespace ductile::mpi::io {

enum class Aggregation : int { automatic, always, never };
/// The hint romio_ds_write, from the boldest choice to the most cautious.
enum class WriteSieving : int { enable, automatic, disable };

/// The hints of one file. They are the same at all its ranks.
struct Hints {
  static constexpr Count smallest_stripe = 64;
  static constexpr Count largest_stripe = 1024 * mebibyte;

  /// The process's settings, for a file of that many ranks.
  static Hints defaults(Rank ranks);

  /// These hints, changed by what `info` says. It is collective, and where ranks differ, the greatest value
  /// counts.
  Hints updated(Comm& comm, const Info* info) const;
  Info::Entries entries() const;

  Aggregation aggregation = Aggregation::automatic;
  /// The most ranks that aggregate, and the most bytes that each holds at a time.
  Count aggregators = 0;
  Count stripe_size = 0;
  WriteSieving write_sieving = WriteSieving::automatic;
};

/// The permissions of a file that is created, before the umask.
mode_t permissions_in(const Info* info);

}  // namespace ductile::mpi::io
