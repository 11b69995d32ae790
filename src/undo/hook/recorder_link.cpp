#include "undo/hook/recorder_link.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <csignal>
#include <ctime>

namespace ductile::undo::hook {
namespace {

constinit RecorderInfo known{};
constinit HookTable* mapped_table = nullptr;

struct ThreadState {
  volatile bool is_changing_file;
  volatile int deferred_signal;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState this_thread{};

/// A cmsghdr with room for two descriptors.
struct Enclosures {
  std::size_t length;
  int level;
  int type;
  std::array<int, 2> descriptors;
};

template <class... Arguments>
long call_until_done(long number, Arguments... arguments) {
  long result = -EINTR;
  while (result == -EINTR) {
    result = system_call(number, arguments...);
  }
  return result;
}

void pause_briefly() {
  const timespec pause{0, 5'000'000};
  system_call(SYS_nanosleep, &pause, nullptr);
}

bool connect_to_own_user(int socket, const char* name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::size_t length = 0;
  for (; name[length] != '\0' && length + 1 < sizeof address.sun_path; ++length) {
    address.sun_path[length + 1] = name[length];
  }
  ucred peer{};
  socklen_t size = sizeof peer;
  return call_until_done(SYS_connect, socket, &address, offsetof(sockaddr_un, sun_path) + 1 + length) == 0 &&
         system_call(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == system_call(SYS_geteuid);
}

/// Returns 0 or the negated error number. The reply's enclosure, if any, replaces the first descriptor.
long exchange(const char* recorder, const Request& request, std::array<int, 2>& descriptors, Reply& reply) {
  const OwnDescriptor socket(system_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (!socket || !connect_to_own_user(socket.get(), recorder)) {
    return socket ? -ECONNREFUSED : socket.get();
  }
  const std::size_t count = descriptors[1] >= 0 ? 2 : descriptors[0] >= 0 ? 1 : 0;
  Enclosures enclosures{CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS, descriptors};
  iovec part{const_cast<Request*>(&request), sizeof request};
  msghdr message{.msg_iov = &part,
                 .msg_iovlen = 1,
                 .msg_control = &enclosures,
                 .msg_controllen = count > 0 ? sizeof enclosures : 0};
  if (const long sent = call_until_done(SYS_sendmsg, socket.get(), &message, MSG_NOSIGNAL); sent < 0) {
    return sent == -EPIPE || sent == -ECONNRESET ? -ECONNREFUSED : sent;
  }
  part = {&reply, sizeof reply};
  message.msg_controllen = sizeof enclosures;
  if (call_until_done(SYS_recvmsg, socket.get(), &message, MSG_CMSG_CLOEXEC) != sizeof reply) {
    return -ECONNREFUSED;
  }
  descriptors[0] = message.msg_controllen > 0 ? enclosures.descriptors[0] : -1;
  return 0;
}

bool has_lease(const HookTable& table) {
  const std::int64_t end = table.lease_end.load(std::memory_order_relaxed);
  if (end == INT64_MAX) {
    return true;
  }
  timespec now{};
  system_call(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec < end;
}

}  // namespace

ChangeScope::ChangeScope() {
  this_thread.is_changing_file = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  table_ = mapped_table;
  generation_ = table_ != nullptr ? table_->generation.load() : 0;
}

ChangeScope::~ChangeScope() {
  if (has_asked_) {
    --table_->announced_changes;
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  this_thread.is_changing_file = false;
  if (const int signal = this_thread.deferred_signal; signal != 0) [[unlikely]] {
    this_thread.deferred_signal = 0;
    siginfo_t information{.si_signo = signal, .si_code = SI_QUEUE};
    system_call(SYS_rt_tgsigqueueinfo, system_call(SYS_getpid), system_call(SYS_gettid), signal,
                &information);
  }
}

Reply ChangeScope::ask(const Request& request, int first, int second) const {
  // If the recorder has gone, either its agent turns the log off at once, or the job is being killed. Only a
  // process that has escaped both waits this long.
  constexpr int most_pauses = 4000;
  if (generation_ != 0 && !has_asked_) {
    has_asked_ = true;
    ++table_->announced_changes;
  }
  Reply reply{};
  for (int pauses = 0; generation_ != 0 && table_->generation != 0; ++pauses) {
    std::array descriptors{first, second};
    const long error = exchange(known.recorder.data(), request, descriptors, reply);
    if (error == 0) {
      return reply;
    }
    if (error != -ECONNREFUSED) {
      note_missed_change();
      break;
    }
    if (pauses == most_pauses) {
      table_->generation = 0;
    }
    pause_briefly();
  }
  return {};
}

void ChangeScope::note_missed_change() const {
  if (generation_ != 0) {
    table_->has_missed_change = 1;
  }
}

void ChangeScope::wait_for_lease() const {
  while (table_ != nullptr && !has_lease(*table_)) {
    pause_briefly();
  }
}

const RecorderInfo& recorder_info() {
  return known;
}

bool attach_to_recorder(const char* recorder) {
  detach_from_recorder();
  known.recorder[0] = known.roots[0] = '\0';
  std::array descriptors{-1, -1};
  Reply reply{};
  if (exchange(recorder, {Request::Kind::attach}, descriptors, reply) != 0) {
    return false;
  }
  const OwnDescriptor file(descriptors[0]);
  const long address =
      system_call(SYS_mmap, 0, HookTable::size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (is_error(address)) {
    return false;
  }
  system_call(SYS_madvise, address, HookTable::size, MADV_DONTDUMP);
  mapped_table = reinterpret_cast<HookTable*>(address);
  append(known.recorder, 0, recorder);
  append(known.audit_module, 0, mapped_table->audit_module.data());
  std::size_t length = 0;
  while (mapped_table->roots[length] != '\0') {
    length = append(known.roots, length, &mapped_table->roots[length]) + 1;
  }
  known.roots[length] = '\0';
  return true;
}

void detach_from_recorder() {
  if (mapped_table != nullptr) {
    system_call(SYS_munmap, mapped_table, HookTable::size);
    mapped_table = nullptr;
  }
}

unsigned count_kept_links(int descriptor) {
  std::array descriptors{descriptor, -1};
  Reply reply{};
  exchange(known.recorder.data(), {Request::Kind::count_kept_links}, descriptors, reply);
  return reply.file;
}

bool defer_signal(int signal) {
  if (this_thread.is_changing_file) {
    this_thread.deferred_signal = signal;
  }
  return this_thread.is_changing_file;
}

}  // namespace ductile::undo::hook
