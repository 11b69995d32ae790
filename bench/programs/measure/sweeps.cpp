// The operations that are swept over sizes, between two ranks. Each takes `BYTES`.

#include <mpi.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "bare_trip.hpp"
#include "exchanges.hpp"
#include "locked_window.hpp"

namespace ductile::bench {
namespace {

using ByteSpan = std::span<unsigned char>;

/// With `touched` data, a sender writes it before each operation and a receiver reads it afterwards, as a
/// program would. A library then gains nothing by leaving it in a far cache or in memory.
enum class Data { untouched, touched };

constexpr std::size_t cache_line = 64;

/// Two blocks of the largest size.
constexpr std::size_t buffer_capacity = 128 << 20;

/// All sizes use the same pages, since fresh ones would take longer to get than to measure.
ByteSpan filled(const Pages& pages, std::size_t size, int byte) {
  expect(size <= buffer_capacity, "a size that the buffers can hold");
  std::memset(pages.data(), byte, size);
  return {pages.data(), size};
}

/// A rank's bytes are one more than its number.
ByteSpan send_buffer(std::size_t size) {
  static const Pages pages(buffer_capacity);
  return filled(pages, size, world_rank() + 1);
}

ByteSpan receive_buffer(std::size_t size) {
  static const Pages pages(buffer_capacity);
  return filled(pages, size, 0);
}

/// A buffer from `MPI_Alloc_mem`.
class LibraryMemory {
 public:
  LibraryMemory(int size, int byte) : size_(size) {
    MPI_Alloc_mem(size, MPI_INFO_NULL, &data_);
    std::memset(data_, byte, size);
  }
  LibraryMemory(const LibraryMemory&) = delete;
  LibraryMemory& operator=(const LibraryMemory&) = delete;
  ~LibraryMemory() { MPI_Free_mem(data_); }

  ByteSpan bytes() const { return {data_, size_}; }

 private:
  std::size_t size_;
  unsigned char* data_ = nullptr;
};

/// Loads from every cache line.
void read_through(ByteSpan data) {
  const volatile unsigned char* bytes = data.data();
  for (std::size_t offset = 0; offset < data.size(); offset += cache_line) {
    static_cast<void>(bytes[offset]);
  }
}

/// Stores to every cache line, which takes it from the other core as writing all of it would. The content
/// stays the same, since all lines of a send buffer start with the same byte.
template <Data form>
void before_sending(ByteSpan data) {
  if constexpr (form == Data::touched) {
    const unsigned char first = data[0];
    volatile unsigned char* bytes = data.data();
    for (std::size_t offset = 0; offset < data.size(); offset += cache_line) {
      bytes[offset] = first;
    }
  }
}

template <Data form>
void after_receiving(ByteSpan data) {
  if constexpr (form == Data::touched) {
    read_through(data);
  }
}

void expect_bytes_of(int rank, ByteSpan data) {
  expect(is_filled_with(data, rank + 1), "the bytes of rank " + std::to_string(rank));
}

template <class Step>
void report_steps(Request request, int operations_each, Step step) {
  request.pace.seconds = 0.002;
  report_times(request, operations_each, [&](long times) {
    for (long time = 0; time < times; ++time) {
      step();
    }
  });
}

/// An operation is one rank's `give` and the other's `take`. The ranks swap parts each time.
template <class Give, class Take>
void report_turns(const Request& request, Give give, Take take) {
  const bool starts = world_rank() == 0;
  report_steps(request, 2, [&] {
    if (starts) {
      give();
    }
    take();
    if (!starts) {
      give();
    }
  });
}

template <Data form>
void report_ping_pongs(const Request& request, ByteSpan sent, ByteSpan received) {
  const int bytes = request.numbers.at(0);
  const Link link = link_between_ranks();
  const auto give = [&] {
    before_sending<form>(sent);
    link.send(sent.data(), bytes);
  };
  report_turns(request, give, [&] {
    link.receive(received.data(), bytes);
    after_receiving<form>(received);
  });
  expect_bytes_of(link.peer, received);
}

template <Data form>
void sweep_ping_pong(const Request& request) {
  const int bytes = request.numbers.at(0);
  report_ping_pongs<form>(request, send_buffer(bytes), receive_buffer(bytes));
}

template <Data form>
void sweep_alloc_mem(const Request& request) {
  const LibraryMemory sent(request.numbers.at(0), world_rank() + 1);
  const LibraryMemory received(request.numbers.at(0), 0);
  report_ping_pongs<form>(request, sent.bytes(), received.bytes());
}

/// One sample: the first ping-pongs of this size, with no warm-up. The bare trip lines the ranks up.
void sweep_cold(const Request& request) {
  constexpr int ping_pongs = 300;
  PingPong exchange(link_between_ranks(), request);
  BareTrip trip;
  const double before = trip.microseconds(world_rank());
  const double start = seconds_now();
  exchange.repeat(ping_pongs);
  const double seconds = seconds_now() - start;
  report(request, seconds * 1e6 / (ping_pongs * PingPong::operations()), before,
         trip.microseconds(world_rank()));
  exchange.check();
}

template <Data form>
void sweep_exchange(const Request& request) {
  const int bytes = request.numbers.at(0);
  const int peer = 1 - world_rank();
  const ByteSpan sent = send_buffer(bytes);
  const ByteSpan received = receive_buffer(bytes);
  report_steps(request, 1, [&] {
    before_sending<form>(sent);
    MPI_Sendrecv(sent.data(), bytes, MPI_BYTE, peer, 0, received.data(), bytes, MPI_BYTE, peer, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    after_receiving<form>(received);
  });
  expect_bytes_of(peer, received);
}

/// A window is 64 messages, or as many as make 8 MiB, and at least one. Each has its own receive buffer. A
/// touched one has its own send buffer too, since a buffer in flight may not be written.
template <Data form>
void sweep_stream(const Request& request) {
  const int bytes = request.numbers.at(0);
  const int window = std::clamp((8 << 20) / bytes, 1, 64);
  const Link link = link_between_ranks();
  const std::size_t send_stride = form == Data::touched ? bytes : 0;
  const ByteSpan sent = send_buffer(send_stride * (window - 1) + bytes);
  const ByteSpan received = receive_buffer(static_cast<std::size_t>(bytes) * window);
  const auto slot = [&](std::size_t index) { return received.subspan(index * bytes, bytes); };
  std::vector<MPI_Request> requests(window);
  const auto send_window = [&] {
    for (int index = 0; index < window; ++index) {
      const ByteSpan message = sent.subspan(index * send_stride, bytes);
      before_sending<form>(message);
      MPI_Isend(message.data(), bytes, MPI_BYTE, link.peer, 0, link.comm, &requests[index]);
    }
    MPI_Waitall(window, requests.data(), MPI_STATUSES_IGNORE);
    link.receive(nullptr, 0);
  };
  const auto receive_window = [&] {
    for (int index = 0; index < window; ++index) {
      MPI_Irecv(slot(index).data(), bytes, MPI_BYTE, link.peer, 0, link.comm, &requests[index]);
    }
    for (int index = 0; index < window; ++index) {
      MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
      after_receiving<form>(slot(index));
    }
    link.send(nullptr, 0);
  };
  report_steps(request, window, [&] { link.side == 0 ? send_window() : receive_window(); });
  if (link.side == 1) {
    expect_bytes_of(0, received);
  }
}

/// A put with a flush, and then an empty message that tells the target to read.
template <bool is_created>
void sweep_put(const Request& request) {
  const int bytes = request.numbers.at(0);
  const Link link = link_between_ranks();
  const ByteSpan sent = send_buffer(bytes);
  const LockedWindow window(bytes, 0, is_created);
  const ByteSpan received(window.base, bytes);
  const auto give = [&] {
    MPI_Put(sent.data(), bytes, MPI_BYTE, link.peer, 0, bytes, MPI_BYTE, window.handle);
    MPI_Win_flush(link.peer, window.handle);
    link.send(nullptr, 0);
  };
  report_turns(request, give, [&] {
    link.receive(nullptr, 0);
    MPI_Win_sync(window.handle);
    read_through(received);
  });
  expect_bytes_of(link.peer, received);
}

template <bool is_created>
void sweep_get(const Request& request) {
  const int bytes = request.numbers.at(0);
  const bool is_origin = world_rank() == 0;
  const ByteSpan received = receive_buffer(bytes);
  const LockedWindow window(bytes, world_rank() + 1, is_created);
  report_steps(request, 1, [&] {
    if (is_origin) {
      MPI_Get(received.data(), bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, window.handle);
      MPI_Win_flush(1, window.handle);
      read_through(received);
    }
  });
  if (is_origin) {
    expect_bytes_of(1, received);
  }
}

template <Data form>
void sweep_broadcast(const Request& request) {
  const int bytes = request.numbers.at(0);
  const int rank = world_rank();
  const ByteSpan sent = send_buffer(bytes);
  const ByteSpan received = receive_buffer(bytes);
  const auto give = [&] {
    before_sending<form>(sent);
    MPI_Bcast(sent.data(), bytes, MPI_BYTE, rank, MPI_COMM_WORLD);
  };
  report_turns(request, give, [&] {
    MPI_Bcast(received.data(), bytes, MPI_BYTE, 1 - rank, MPI_COMM_WORLD);
    after_receiving<form>(received);
  });
  expect_bytes_of(1 - rank, received);
}

template <Data form>
void sweep_allreduce(const Request& request) {
  const int bytes = request.numbers.at(0);
  const int count = bytes / static_cast<int>(sizeof(double));
  const ByteSpan sent = send_buffer(bytes);
  auto* terms = reinterpret_cast<double*>(sent.data());
  std::fill_n(terms, count, world_rank() + 1);
  const ByteSpan received = receive_buffer(bytes);
  auto* sums = reinterpret_cast<double*>(received.data());
  report_steps(request, 1, [&] {
    before_sending<form>(sent);
    MPI_Allreduce(terms, sums, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    after_receiving<form>(received);
  });
  expect(std::count(sums, sums + count, 1 + 2) == count, "the sum of both ranks' terms");
}

/// Each rank gets a block of that size from each.
template <auto collective, std::size_t blocks_sent, Data sending, Data receiving = sending>
void sweep_blocks(const Request& request) {
  const int bytes = request.numbers.at(0);
  const ByteSpan sent = send_buffer(blocks_sent * bytes);
  const ByteSpan received = receive_buffer(std::size_t{2} * bytes);
  report_steps(request, 1, [&] {
    before_sending<sending>(sent);
    collective(sent.data(), bytes, MPI_BYTE, received.data(), bytes, MPI_BYTE, MPI_COMM_WORLD);
    after_receiving<receiving>(received);
  });
  expect_bytes_of(0, received.first(bytes));
  expect_bytes_of(1, received.last(bytes));
}

/// What a message needs at least: a bare trip, and one `memcpy` within a core.
void sweep_hardware(const Request& request) {
  const int bytes = request.numbers.at(0);
  const int rank = world_rank();
  const ByteSpan source = send_buffer(bytes);
  const ByteSpan destination = receive_buffer(bytes);
  BareTrip trip;
  report_steps(request, 2, [&] {
    for (int way = 0; rank == 0 && way < 2; ++way) {
      std::memcpy(destination.data(), source.data(), bytes);
      // Keeps the compiler from merging the copies.
      std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    trip.go_and_return(rank, 1);
  });
}

}  // namespace

Catalogue sweep_measurements() {
  return {{"sweep-ping-pong", sweep_ping_pong<Data::untouched>},
          {"sweep-ping-pong-touched", sweep_ping_pong<Data::touched>},
          {"sweep-stream", sweep_stream<Data::untouched>},
          {"sweep-stream-touched", sweep_stream<Data::touched>},
          {"sweep-exchange", sweep_exchange<Data::untouched>},
          {"sweep-exchange-touched", sweep_exchange<Data::touched>},
          {"sweep-allreduce", sweep_allreduce<Data::untouched>},
          {"sweep-allreduce-touched", sweep_allreduce<Data::touched>},
          {"sweep-broadcast", sweep_broadcast<Data::untouched>},
          {"sweep-broadcast-touched", sweep_broadcast<Data::touched>},
          {"sweep-alloc-mem", sweep_alloc_mem<Data::untouched>},
          {"sweep-alloc-mem-touched", sweep_alloc_mem<Data::touched>},
          {"sweep-all-to-all", sweep_blocks<MPI_Alltoall, 2, Data::untouched>},
          {"sweep-all-to-all-touched", sweep_blocks<MPI_Alltoall, 2, Data::touched>},
          {"sweep-allgather", sweep_blocks<MPI_Allgather, 1, Data::untouched, Data::touched>},
          {"sweep-put", sweep_put<false>},
          {"sweep-get", sweep_get<false>},
          {"sweep-created-put", sweep_put<true>},
          {"sweep-created-get", sweep_get<true>},
          {"sweep-cold", sweep_cold},
          {"sweep-hardware", sweep_hardware}};
}

}  // namespace ductile::bench
