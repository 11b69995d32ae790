// How the time to drain a long unexpected queue grows with its length. Rank 0 receives, and the others send.

#include <mpi.h>

#include <cstdint>
#include <numeric>

#include "measure.hpp"

namespace ductile::bench {
namespace {

/// Messages are numbered in the order of the queue. A message's number is its content, and its tag less one.
using MessageNumber = std::int64_t;
constexpr int queueing_tag = 0;

int tag_of(MessageNumber number) {
  return static_cast<int>(number) + 1;
}

/// The sends are nonblocking, since flow control may hold them until they are received.
void queue_messages(int each) {
  std::vector<MessageNumber> numbers(each);
  std::iota(numbers.begin(), numbers.end(), MessageNumber{each} * (world_rank() - 1));
  std::vector<MPI_Request> sends(each);
  MPI_Recv(nullptr, 0, MPI_BYTE, 0, queueing_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int index = 0; index < each; ++index) {
    MPI_Isend(&numbers[index], 1, MPI_INT64_T, 0, tag_of(numbers[index]), MPI_COMM_WORLD, &sends[index]);
  }
  MPI_Send(nullptr, 0, MPI_BYTE, 0, queueing_tag, MPI_COMM_WORLD);
  MPI_Waitall(each, sends.data(), MPI_STATUSES_IGNORE);
}

bool receives_number(MessageNumber expected, int source, int tag) {
  MessageNumber number = -1;
  MPI_Recv(&number, 1, MPI_INT64_T, source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return number == expected;
}

bool drain_by_source(int senders, int each) {
  bool is_right = true;
  for (int sender = senders; sender > 0; --sender) {
    for (int index = 0; index < each; ++index) {
      is_right &= receives_number(MessageNumber{each} * (sender - 1) + index, sender, MPI_ANY_TAG);
    }
  }
  return is_right;
}

bool drain_by_tag(int senders, int each) {
  bool is_right = true;
  for (MessageNumber number = MessageNumber{each} * senders - 1; number >= 0; --number) {
    is_right &= receives_number(number, MPI_ANY_SOURCE, tag_of(number));
  }
  return is_right;
}

/// Rank 0's time for the receives alone.
template <auto drain>
double seconds_to_drain(int messages) {
  const int senders = world_size() - 1;
  double seconds = 0;
  if (world_rank() == 0) {
    // A sender's answer follows its messages, so these are queued before the next sender starts.
    for (int sender = 1; sender <= senders; ++sender) {
      MPI_Sendrecv(nullptr, 0, MPI_BYTE, sender, queueing_tag, nullptr, 0, MPI_BYTE, sender, queueing_tag,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    const double start = seconds_now();
    expect(drain(senders, messages / senders), "each receive to get its own message");
    seconds = seconds_now() - start;
  } else {
    queue_messages(messages / senders);
  }
  return largest_of_all_ranks(seconds);
}

/// `MESSAGES:SAMPLES` is the time for that many messages over the time for a quarter of them.
template <auto drain>
void drain_growth(const Request& request) {
  const int messages = request.numbers.at(0);
  expect(world_size() > 1, "a rank that sends");
  for (int sample = 0; sample < request.numbers.at(1); ++sample) {
    const double quarter = seconds_to_drain<drain>(messages / 4);
    report(request, seconds_to_drain<drain>(messages) / quarter);
  }
}

}  // namespace

Catalogue draining_measurements() {
  return {{"drain-by-source", drain_growth<drain_by_source>}, {"drain-by-tag", drain_growth<drain_by_tag>}};
}

}  // namespace ductile::bench
