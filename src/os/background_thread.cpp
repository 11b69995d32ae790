#include "os/background_thread.hpp"

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <system_error>
#include <thread>

#include "base/error.hpp"
#include "os/system_error.hpp"

namespace ductile::os {
namespace {

constinit std::atomic<int> running{0};

}  // namespace

int count_background_threads() {
  return running;
}

std::thread make_background_thread(std::function<void()> work) {
  // A new thread inherits the mask, so it never has a moment in which it could take a signal.
  sigset_t all;
  sigset_t previous;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &previous);
  std::thread thread;
  try {
    thread = std::thread([work = std::move(work)] {
      ++running;
      work();
      --running;
    });
  } catch (const std::system_error& error) {
    ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    fail(ErrorClass::other, "{}", describe(error));
  }
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return thread;
}

}  // namespace ductile::os
