#include "image/hooks/transfers.hpp"

#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

namespace ductile::image {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local std::atomic<unsigned> times_parked = 0;

/// `begin` makes the program's call. `go_on` moves a further range, or returns 0 if a short transfer is
/// normal.
ssize_t finish_transfer(auto list_pieces, auto begin, auto go_on) {
  const unsigned before = times_parked.load(std::memory_order_relaxed);
  ssize_t total = begin();
  if (total <= 0 || times_parked.load(std::memory_order_relaxed) == before) [[likely]] {
    return total;
  }
  auto skipped = static_cast<std::size_t>(total);
  for (const iovec& piece : list_pieces()) {
    std::size_t done = std::min(skipped, piece.iov_len);
    for (skipped -= done; done < piece.iov_len;) {
      const ssize_t moved = go_on(static_cast<char*>(piece.iov_base) + done, piece.iov_len - done);
      if (moved <= 0) {
        return total;
      }
      done += moved;
      total += moved;
    }
  }
  return total;
}

auto one_piece(const void* start, std::size_t size) {
  return [=] { return std::array{iovec{const_cast<void*>(start), size}}; };
}

auto pieces_of(const msghdr* message) {
  return [=] { return std::span(message->msg_iov, message->msg_iovlen); };
}

/// Whether a receive was to fill its buffer.
bool waits_for_all(int socket, int flags) {
  int type = 0;
  socklen_t length = sizeof type;
  return (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
         ::getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &length) == 0 && type == SOCK_STREAM;
}

/// As /dev/zero and /dev/urandom.
bool is_endless(int descriptor) {
  struct stat status {};
  return ::fstat(descriptor, &status) == 0 && S_ISCHR(status.st_mode) && major(status.st_rdev) == 1 &&
         minor(status.st_rdev) < 10;
}

ssize_t whole_write(int descriptor, const void* bytes, std::size_t size) {
  const auto call = [&](const void* start, std::size_t length) {
    return original<whole_write>(descriptor, start, length);
  };
  return finish_transfer(
      one_piece(bytes, size), [&] { return call(bytes, size); }, call);
}

ssize_t whole_writev(int descriptor, const iovec* pieces, int count) {
  return finish_transfer([&] { return std::span(pieces, count); },
                         [&] { return original<whole_writev>(descriptor, pieces, count); },
                         [&](const void* start, std::size_t length) {
                           return original<whole_write>(descriptor, start, length);
                         });
}

ssize_t whole_send(int socket, const void* bytes, std::size_t size, int flags) {
  const auto call = [&](const void* start, std::size_t length) {
    return original<whole_send>(socket, start, length, flags);
  };
  return finish_transfer(
      one_piece(bytes, size), [&] { return call(bytes, size); }, call);
}

ssize_t whole_sendmsg(int socket, const msghdr* message, int flags) {
  return finish_transfer(
      pieces_of(message), [&] { return original<whole_sendmsg>(socket, message, flags); },
      [&](const void* start, std::size_t length) {
        return original<whole_send>(socket, start, length, flags);
      });
}

ssize_t whole_recv(int socket, void* bytes, std::size_t size, int flags) {
  const auto call = [&](void* start, std::size_t length) {
    return original<whole_recv>(socket, start, length, flags);
  };
  return finish_transfer(
      one_piece(bytes, size), [&] { return call(bytes, size); },
      [&](void* start, std::size_t length) {
        return waits_for_all(socket, flags) ? call(start, length) : 0;
      });
}

ssize_t whole_recvmsg(int socket, msghdr* message, int flags) {
  return finish_transfer(
      pieces_of(message), [&] { return original<whole_recvmsg>(socket, message, flags); },
      [&](void* start, std::size_t length) {
        return waits_for_all(socket, flags) ? original<whole_recv>(socket, start, length, flags) : 0;
      });
}

ssize_t whole_read(int descriptor, void* bytes, std::size_t size) {
  const auto call = [&](void* start, std::size_t length) {
    return original<whole_read>(descriptor, start, length);
  };
  return finish_transfer(
      one_piece(bytes, size), [&] { return call(bytes, size); },
      [&](void* start, std::size_t length) { return is_endless(descriptor) ? call(start, length) : 0; });
}

ssize_t whole_getrandom(void* bytes, std::size_t size, unsigned flags) {
  const auto call = [&](void* start, std::size_t length) {
    return original<whole_getrandom>(start, length, flags);
  };
  return finish_transfer(
      one_piece(bytes, size), [&] { return call(bytes, size); }, call);
}

}  // namespace

Redirections transfer_redirections() {
  return {redirect_to<whole_write>("write"), redirect_to<whole_writev>("writev"),
          redirect_to<whole_send>("send"),   redirect_to<whole_sendmsg>("sendmsg"),
          redirect_to<whole_recv>("recv"),   redirect_to<whole_recvmsg>("recvmsg"),
          redirect_to<whole_read>("read"),   redirect_to<whole_getrandom>("getrandom")};
}

void note_parking() {
  times_parked.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace ductile::image
