#include "mpi/dynamic/ports.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstdio>

#include "base/error_of.hpp"
#include "base/variables.hpp"
#include "messaging/wait.hpp"
#include "mpi/binding/addresses.hpp"
#include "mpi/binding/text.hpp"
#include "mpi/comm/bootstrap.hpp"
#include "mpi/dynamic/connection.hpp"
#include "mpi/info/info.hpp"
#include "mpi/inquiry/inquiry_request.hpp"
#include "mpi/job/process.hpp"
#include "mpi/lifecycle/lifecycle.hpp"
#include "mpi/member/member_table.hpp"
#include "os/system_error.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

using PortUse = control::UsePort::Use;
/// A port's name fits MPI_MAX_PORT_NAME in every ABI.
using PortName = std::array<char, 64>;

/// The name includes the time, which tells this job from an earlier one that had the same number.
PortName open_new_port() {
  the_lifecycle->require_in_use();
  const std::uint64_t serial = number(make_unique_context(main_member())) ^ mix(os::now());
  const std::string name = fmt::format("ductile:{}:{:016x}", number(job_of(this_process().id())), serial);
  inquire({.question = control::UsePort{PortUse::open, name}});
  PortName text{};
  copy_text(name, text.data(), text.size());
  return text;
}

JobNumber job_of_port(const char* name) {
  std::uint32_t job = 0;
  if (std::sscanf(name, "ductile:%4u:", &job) != 1 || job >= job_numbers) {
    fail(ErrorClass::port, "port_name is '{}', which does not come from MPI_Open_port", name);
  }
  return JobNumber{job};
}

/// The standard has a connect give up in the end, and an accept wait for ever.
std::optional<std::int64_t> timeout_at_port(PortUse use, HandleOf<Info> hints) {
  constexpr std::int64_t hour = 3600 * os::second;
  const auto hinted = timeout_of(hints.is_null() ? nullptr : &resolve(hints, "info"));
  if (hinted || use != PortUse::connect) {
    return hinted;
  }
  const char* text = variables::connect_timeout.value();
  if (text == nullptr) {
    return hour;
  }
  try {
    return timeout_of(make_ref<Info>(Info::Entries{{"timeout", text}}).get());
  } catch (const Error&) {
    fail(ErrorClass::other, "{} is '{}', and must be a number of seconds", variables::connect_timeout.name,
         text);
  }
}

HandleOf<Comm> meet_at_port(PortUse use, const char* name, HandleOf<Info> hints, Rank root, Comm& comm) {
  require_connectable(comm, root);
  return publish(connect_through_controller(comm, root, [&](control::Greeting greeting) {
    const JobNumber job = job_of_port(require_non_null(name, "port_name"));
    const control::Ask ask{.question = control::UsePort{use, name, std::move(greeting)},
                           .nanoseconds = timeout_at_port(use, hints),
                           .job = use == PortUse::connect ? std::optional(job) : std::nullopt};
    control::Reply reply;
    if (const auto error = error_of([&] { reply = inquire(ask, &comm.requests()); })) {
      throw error->error_class() == ErrorClass::timeout
          ? Error(ErrorClass::port, fmt::format("nobody came to the port '{}' in time", name))
          : Error(*error);
    }
    return reply;
  }));
}

/// Gives the other end of MPI_Comm_join a value, and returns the one that it gives.
template <class Value>
Value swap_over_socket(int fd, const Value& own) {
  Value other{};
  const std::span mine = std::as_bytes(std::span(&own, 1));
  const std::span theirs = std::as_writable_bytes(std::span(&other, 1));
  const auto send = [&] { return ::send(fd, mine.data(), mine.size(), MSG_NOSIGNAL); };
  os::check(os::retry_interrupted(send), "write to the socket");
  for (Bytes received = 0; received < theirs.size();) {
    pollfd readable{fd, POLLIN, 0};
    // The other process may need a message from this one before it writes, so keep making progress. The wait
    // loop cannot watch the program's socket, so this polls.
    while (::poll(&readable, 1, 1) <= 0) {
      messaging::test_once(comm_self().endpoint(), [] { return false; });
    }
    const auto receive = [&] { return ::recv(fd, &theirs[received], theirs.size() - received, 0); };
    const ssize_t more = os::check(os::retry_interrupted(receive), "read from the socket");
    if (more == 0) {
      fail(ErrorClass::other, "the other end has closed the socket without calling MPI_Comm_join");
    }
    received += more;
  }
  return other;
}

/// Whether this job can reach a port, at which nobody accepts yet.
bool is_within_reach(const char* name) {
  const control::Ask ask{
      .question = control::UsePort{PortUse::connect, name}, .nanoseconds = 0, .job = job_of_port(name)};
  const auto error = error_of([&] { inquire(ask); });
  return error && error->error_class() == ErrorClass::timeout;
}

}  // namespace

void open_port(const Info* /*info*/, char* port_name) {
  const PortName name = open_new_port();
  copy_text(name.data(), port_name, name.size());
}

void close_port(std::string_view port_name) {
  the_lifecycle->require_in_use();
  inquire({.question = control::UsePort{PortUse::close, std::string(port_name)}});
}

void comm_accept(const char* port_name, HandleOf<Info> info, Rank root, Comm& comm, HandleOf<Comm>& newcomm) {
  newcomm = meet_at_port(PortUse::accept, port_name, info, root, comm);
}

void comm_connect(const char* port_name, HandleOf<Info> info, Rank root, Comm& comm,
                  HandleOf<Comm>& newcomm) {
  newcomm = meet_at_port(PortUse::connect, port_name, info, root, comm);
}

void comm_join(int fd, HandleOf<Comm>& intercomm) {
  require_no_reinit();
  const PortName mine = open_new_port();
  const auto error = error_of([&] {
    PortName theirs = swap_over_socket(fd, mine);
    theirs.back() = '\0';
    // Both ends must know if they cannot meet, or the one that accepts would wait for ever.
    const std::uint8_t can_meet = is_within_reach(theirs.data()) ? 1 : 0;
    if (swap_over_socket(fd, can_meet) == 0 || can_meet == 0) {
      fail(
          ErrorClass::unsupported_operation,
          "the other job has ended, is another user's, or its mpiexec is not on the same host as this job's");
    }
    intercomm = mine < theirs ? meet_at_port(PortUse::accept, mine.data(), {}, 0, comm_self())
                              : meet_at_port(PortUse::connect, theirs.data(), {}, 0, comm_self());
  });
  close_port(mine.data());
  if (error) {
    throw Error(*error);
  }
}

}  // namespace ductile::mpi
