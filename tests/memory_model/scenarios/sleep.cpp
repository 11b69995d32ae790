// No wake-up is lost.

#include "scenarios/host.hpp"
#include "transport/remote/async_polling.hpp"

namespace ductile::memory_model {
namespace {

/// The second frame meets a reader that is ceasing to watch the ring. The writer has no fence there.
struct SleepingReader : Pair {
  void write() {
    for (int frame = 0; frame < 2; ++frame) {
      expect(writer.try_send(sender, 4), "the ring is full");
    }
  }

  void read() {
    while (reader.received < 2) {
      if (!reader.channels.poll()) {
        reader.sleep_unless([] { return false; });
      }
    }
  }
};

const bool sleeping_reader = add_scenario<SleepingReader>(
    "sleep.reader", {&SleepingReader::write, &SleepingReader::read},
    {{"shm_sender.cpp", "doorbell.compare_exchange"}, {"waker.hpp", "has_sleepers_.load"}},
    {.preemptions = 1});

/// The writer's missing fence is real: a reader that does not look again sleeps with a frame in its ring.
struct CarelessReader : SleepingReader {
  CarelessReader() { reader.heeds_deadlines = false; }
};

const bool careless_reader = add_faulty_scenario<CarelessReader>(
    "sleep.reader_that_does_not_look_again", {&CarelessReader::write, &CarelessReader::read},
    "thread 1 is never woken");

/// One ring returns to the doorbell while another arrives there.
struct TwoWriters : SleepingReader {
  TwoWriters() {
    writer.try_send(sender, 4);
    reader.poll_for(1);
    reader.received = 0;
  }

  void write_again() { writer.try_send(sender, 4); }
  void write_other() { other.try_send(other_sender, 4); }

  Peer other{*this, 2};
  shm::ShmSender& other_sender = other.channels.connect(reader.address);
};

const bool two_writers = add_scenario<TwoWriters>(
    "sleep.reader_of_two", {&TwoWriters::write_again, &TwoWriters::write_other, &TwoWriters::read},
    {{"shm_sender.cpp", "doorbell.compare_exchange"}, {"shm_channels.cpp", "doorbell.exchange"}});

/// The writer has filled the ring. The reader makes room for one frame, at once or a while later, and has no
/// fence there.
template <os::Nanoseconds delay>
struct SleepingWriter : Pair {
  SleepingWriter() {
    while (try_send()) {
    }
  }

  bool try_send() { return writer.try_send(sender, 4); }

  void write() {
    for (bool is_sent = false; !is_sent;) {
      writer.sleep_unless([&] { return is_sent = try_send(); }, &sender);
    }
  }

  void read() {
    sleep_for(delay);
    // One line is for the frame, and one for the wrap slot.
    reader.poll_for(2);
  }
};

template <os::Nanoseconds delay>
bool add_sleeping_writer(const char* name, std::initializer_list<NeededLine> needed) {
  using State = SleepingWriter<delay>;
  return add_scenario<State>(name, {&State::write, &State::read}, needed, {.preemptions = 1});
}

const bool sleeping_writer = add_sleeping_writer<0>("sleep.writer", {});
const bool late_reader = add_sleeping_writer<shm::Ring::time_to_settle>("sleep.writer_with_late_reader", {});

/// A writer with a backlog may go on to compute, so its reader must not sleep without a time to nudge it.
struct Backlog : Pair {
  void write() { sender.announce_backlog(true); }

  void read() {
    while (!reader.channels.has_backlogs()) {
      reader.sleep_unless([this] { return reader.channels.has_backlogs(); });
    }
  }
};

const bool backlog = add_scenario<Backlog>("sleep.backlog", {&Backlog::write, &Backlog::read},
                                           {{"waker.hpp", "atomic_thread_fence"},
                                            {"waker.hpp", "has_sleepers_.load"},
                                            {"shm_sender.cpp", "++mailbox_.backlogs"}});

/// Two threads wait on one endpoint for what the service thread publishes, as ControllerQuery does.
struct Answer : Host {
  void deliver() {
    reply = 1;
    is_answered.store(true, std::memory_order_release);
    peer.waker.wake();
  }

  void wait() {
    while (true) {
      const std::uint32_t seen = peer.waker.futex().load();
      if (is_answered.load(std::memory_order_acquire)) {
        return expect(reply == 1, "the reply is missing");
      }
      os::futex_wait(peer.waker.futex(), seen, peer.waker.mask(), std::nullopt);
    }
  }

  Peer peer{*this, 0};
  int reply = 0;
  std::atomic<bool> is_answered;
};

const bool answer = add_scenario<Answer>("sleep.answer", {&Answer::deliver, &Answer::wait, &Answer::wait},
                                         {{"waker.hpp", "wakes_.fetch_add"}});

/// An endpoint brings its due time forward, as RemoteChannels::need_poll_by does, while the service thread
/// plans its next poll.
struct PollRequest {
  static constexpr os::Nanoseconds wanted = os::microsecond;

  void request() {
    due = wanted;
    polling.request_poll_by(wanted);
  }
  void plan() {
    polling.poll([this] { return due.load(); });
  }
  void finish() const { expect(polling.next_poll() <= wanted, "the service thread polls too late"); }

  PollRequest() {
    // The service thread has been woken.
    polling.request_poll_by(0);
  }

  transport::AsyncPolling polling;
  std::atomic<os::Nanoseconds> due{os::never};
};

const bool poll_request = add_scenario<PollRequest>(
    "sleep.service_thread", {&PollRequest::request, &PollRequest::plan},
    {{"async_polling.hpp", "next_poll_ > due"}, {"async_polling.hpp", "next_poll_ = latest"}});

}  // namespace
}  // namespace ductile::memory_model
