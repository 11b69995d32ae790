#include "os/poller.hpp"

#include <sys/epoll.h>

#include <array>
#include <span>

#include "os/system_error.hpp"

namespace ductile::os {
namespace {

std::uint32_t events_of(Poller::Interest interest) {
  switch (interest) {
    case Poller::Interest::readable:
      return EPOLLIN;
    case Poller::Interest::readable_or_writable:
      return EPOLLIN | EPOLLOUT;
    case Poller::Interest::readable_once:
      return EPOLLIN | EPOLLONESHOT;
    default:
      return EPOLLOUT | EPOLLONESHOT;
  }
}

}  // namespace

Poller::Poller() : epoll_(check(::epoll_create1(EPOLL_CLOEXEC), "create an epoll set")) {}

void Poller::watch(const Descriptor& watched, Interest interest, std::uint64_t token) {
  epoll_event event{.events = events_of(interest), .data = {.u64 = token}};
  if (::epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, watched.get(), &event) < 0) {
    check(::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, watched.get(), &event), "watch a descriptor");
  }
}

void Poller::forget(const Descriptor& watched) {
  check(::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, watched.get(), nullptr), "stop watching a descriptor");
}

bool Poller::poll(FunctionRef<void(std::uint64_t)> ready) {
  std::array<epoll_event, 32> events{};
  const int count =
      check(retry_interrupted([&] { return ::epoll_wait(epoll_.get(), events.data(), events.size(), 0); }),
            "poll descriptors");
  for (const epoll_event& event : std::span(events).first(count)) {
    ready(event.data.u64);
  }
  return count > 0;
}

}  // namespace ductile::os
