#pragma once

#include <functional>
#include <thread>

namespace ductile::os {

/// Runs `work` on a thread that takes none of the program's signals.
std::thread make_background_thread(std::function<void()> work);

inline void start_background_thread(std::function<void()> work) {
  make_background_thread(std::move(work)).detach();
}

/// How many of those are running.
int count_background_threads();

}  // namespace ductile::os
