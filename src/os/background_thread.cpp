#include "os/background_thread.hpp"

#include <pthread.h>

#include <csignal>
#include <system_error>
#include <thread>

#include "base/error.hpp"
#include "os/system_error.hpp"

namespace ductile::os {

void start_background_thread(std::function<void()> work) {
  // A new thread inherits the mask, so it never has a moment in which it could take a signal.
  sigset_t all;
  sigset_t previous;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &previous);
  try {
    std::thread(std::move(work)).detach();
  } catch (const std::system_error& error) {
    ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    fail(ErrorClass::other, "{}", describe(error));
  }
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

}  // namespace ductile::os
