#pragma once

#include "image/hooks/clocks.hpp"
#include "image/hooks/credentials.hpp"
#include "image/hooks/deadlines.hpp"
#include "image/hooks/mutexes.hpp"
#include "image/hooks/process_ids.hpp"
#include "image/hooks/process_listing.hpp"
#include "image/hooks/signal_senders.hpp"
#include "image/hooks/sleeps.hpp"
#include "image/hooks/system_calls.hpp"
#include "image/hooks/thread_ids.hpp"
#include "image/hooks/timers.hpp"
#include "image/hooks/transfers.hpp"
#include "image/hooks/write_tracking.hpp"

namespace ductile::image {

/// Lists the functions of the C library that would otherwise show a program that it has been saved or
/// restored: those of time, of waiting, of transfers, and of the ids of threads and processes. Call it once.
inline Redirections prepare_redirections() {
  Redirections all;
  for (const Redirections& part :
       {clock_redirections(), credential_redirections(), deadline_redirections(), mutex_redirections(),
        process_id_redirections(), process_listing_redirections(), signal_sender_redirections(),
        sleep_redirections(), system_call_redirections(), thread_redirections(), timer_redirections(),
        tracking_redirections(), transfer_redirections()}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

}  // namespace ductile::image
