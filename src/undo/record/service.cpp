#include "undo/record/service.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <deque>
#include <filesystem>

#include "base/error_of.hpp"
#include "base/wire.hpp"
#include "os/local_socket.hpp"
#include "os/shared_memory.hpp"
#include "os/system_error.hpp"
#include "undo/log/log_segments.hpp"
#include "undo/record/code_watch.hpp"
#include "undo/record/recorder.hpp"
#include "undo/record/shared_mappings.hpp"
#include "undo/record/unseen_programs.hpp"

namespace ductile::undo {
namespace {

using Kind = Request::Kind;

/// A file is idle once the job has left it alone from one look to the next.
constexpr os::Nanoseconds look_interval = 500 * os::millisecond;

constexpr const char* cause_of_unseen_code = "makes system calls of its own that cannot be intercepted";

/// Thrown when the agent has gone. A change that was waiting must then never happen.
struct AgentGone {};

/// A hook's connection.
struct Client {
  os::Descriptor socket;
  std::optional<Request> request;
  std::array<os::Descriptor, 2> enclosed;
  Reply reply{};
  bool has_hung_up = false;

  void receive() {
    Request received{};
    iovec part{&received, sizeof received};
    alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(2 * sizeof(int))> control{};
    msghdr message{
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    const ssize_t size = ::recvmsg(socket.get(), &message, MSG_DONTWAIT);
    has_hung_up = size != sizeof received && (size >= 0 || errno != EAGAIN);
    if (size != sizeof received) {
      return;
    }
    request = received;
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) {
      std::array numbers{-1, -1};
      std::memcpy(numbers.data(), CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
      enclosed = {os::Descriptor(numbers[0]), os::Descriptor(numbers[1])};
    }
  }
};

std::string path_of(const os::Descriptor& file) {
  std::error_code error;
  std::string path = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file.get()), error);
  if (error) {
    fail(ErrorClass::other, "cannot find the name of a file that a rank changes: {}", error.message());
  }
  return path;
}

std::string program_of(pid_t process) {
  std::error_code has_ended;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/exe", process), has_ended);
}

/// The path of one of the request's names. Empty for "." and "..", which no call can make or remove.
std::string path_of_name(const Client& client, std::size_t index) {
  const std::string name(client.request->names[index].data(),
                         ::strnlen(client.request->names[index].data(), NAME_MAX));
  const bool is_name = !name.empty() && name != "." && name != "..";
  return is_name ? (std::filesystem::path(path_of(client.enclosed[index])) / name).string() : "";
}

/// Where a file appears that is created through symbolic links.
std::string follow_links(std::filesystem::path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int count = 0; count < most_links && std::filesystem::is_symlink(path, error); ++count) {
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
    path = std::filesystem::weakly_canonical(path.parent_path(), error) / path.filename();
  }
  return path;
}

class HookService : Pinned {
 public:
  HookService(os::Descriptor agent, os::Descriptor listener, os::Descriptor table)
      : agent_(std::move(agent)),
        listener_(std::move(listener)),
        table_file_(std::move(table)),
        shared_table_file_(
            os::check(::open(fmt::format("/proc/self/fd/{}", table_file_.get()).c_str(), O_RDWR),
                      "share the recorder's table")),
        mapping_(table_file_, 0, HookTable::size),
        table_(*reinterpret_cast<HookTable*>(mapping_.data())) {
    ::flock(shared_table_file_.get(), LOCK_SH);
  }

  void run() {
    try {
      for (os::Nanoseconds next_look = 0, next_touch = 0;;) {
        wait_for_work();
        serve_clients();
        if (os::now() >= next_look) {
          with_log([this] { recorder_->look_for_idle_files(); });
          next_look = os::now() + look_interval;
        }
        if (os::now() >= next_touch) {
          with_log([this] { recorder_->touch(); });
          next_touch = os::now() + touch_interval;
        }
      }
    } catch (const AgentGone&) {
      shut_down();
    }
  }

 private:
  void wait_for_work() const {
    std::vector<pollfd> watched{{agent_.get(), POLLIN}, {listener_.get(), POLLIN}};
    for (const Client& client : clients_) {
      watched.push_back({client.socket.get(), POLLIN});
    }
    ::poll(watched.data(), watched.size(), postponed_.empty() ? look_interval / os::millisecond : 0);
  }

  void take_orders() {
    for (; !postponed_.empty(); postponed_.pop_front()) {
      begin(std::move(postponed_.front()));
    }
    for (pollfd ready{agent_.get(), POLLIN}; ::poll(&ready, 1, 0) > 0;) {
      os::Packet packet;
      if (os::receive_packet(agent_, packet) != os::IoStatus::done) {
        throw AgentGone();
      }
      begin(std::get<Recording>(wire::decode<ToRecorder>(packet.bytes)));
    }
  }

  void begin(Recording recording) {
    with_log([this] { recorder_->seal(); });
    recorder_.reset();
    mark_.reset();
    code_watch_.clear();
    table_.generation = 0;
    recording_ = std::move(recording);
    std::string roots = recording_.relocation.old_roots.empty() ? "" : recording_.relocation.root + '\0';
    // If the old roots do not all fit, the newest count.
    for (std::vector<std::string> old = recording_.relocation.old_roots; !old.empty(); old.pop_back()) {
      roots += roots.size() + old.back().size() + 2 <= table_.roots.size() ? old.back() + '\0' : "";
    }
    std::memcpy(table_.roots.data(), roots.c_str(), roots.size() + 1);
    if (recording_.segment.empty()) {
      return;
    }
    table_.has_missed_change = 0;
    table_.generation = ++generations_;
    if (const auto error = error_of(
            [this] { recorder_.emplace(table_, recording_, mark_.emplace(recording_.segment).date()); })) {
      give_up_log(error->what());
    }
  }

  std::uint64_t take_sequence_number() {
    tell_agent(AskSequenceNumber{});
    for (os::Packet packet; os::receive_packet(agent_, packet) == os::IoStatus::done;) {
      auto order = wire::decode<ToRecorder>(packet.bytes);
      if (const auto* sequence = std::get_if<SequenceNumber>(&order)) {
        return sequence->number;
      }
      postponed_.push_back(std::get<Recording>(std::move(order)));
    }
    throw AgentGone();
  }

  void tell_agent(const FromRecorder& message) const { os::send_packet(agent_, wire::encode(message)); }

  void serve_clients() {
    // Each client needs up to three descriptors.
    constexpr std::size_t most_clients = 256;
    for (os::Descriptor socket; clients_.size() < most_clients && (socket = os::accept_locally(listener_));) {
      clients_.push_back({std::exchange(socket, {})});
    }
    std::ranges::for_each(clients_, &Client::receive);
    // The agent orders a new segment before it lets the ranks go on. Taking orders after the requests thus
    // never puts a change in an old segment.
    take_orders();
    for (Client& client : clients_) {
      if (client.request && client.request->kind == Kind::count_kept_links) {
        // Earlier segments keep files even if this one has been given up.
        error_of([&] {
          client.reply.file =
              LogSegments(parent_of(recording_.segment)).find_kept_links(examine(client.enclosed[0])).size();
        });
      } else if (client.request) {
        with_log([&] { handle(client); });
      }
    }
    with_log([this] {
      for (const pid_t process : code_watch_.search()) {
        note_unseen_program({program_of(process), cause_of_unseen_code});
      }
      for (const WrittenFile& file : recorder_->take_news()) {
        tell_agent(file);
      }
      recorder_->commit([this] { return take_sequence_number(); });
    });
    std::erase_if(clients_, [this](Client& client) {
      if (client.request) {
        client.reply.generation = table_.generation;
        client.reply.file =
            recorder_ || client.request->kind == Kind::count_kept_links ? client.reply.file : 0;
        // A lock that the process has taken on the file must go when the process closes it.
        client.enclosed = {};
        os::send_packet(client.socket, std::as_bytes(std::span(&client.reply, 1)),
                        client.request->kind == Kind::attach ? &shared_table_file_ : nullptr);
      }
      return client.request || client.has_hung_up;
    });
  }

  void handle(Client& client) {
    const Kind kind = client.request->kind;
    if (kind == Kind::map) {
      handle_mappings(client);
    } else if (kind == Kind::rename) {
      const std::string source = path_of_name(client, 0);
      if (const std::string target = path_of_name(client, 1);
          admit(client, source) && admit(client, target)) {
        recorder_->before_rename(source, target);
      }
    } else if (kind == Kind::change_name) {
      if (const std::string path = path_of_name(client, 0); admit(client, path)) {
        recorder_->before_name_change(path);
      }
    } else if (kind == Kind::create) {
      if (const std::string path = follow_links(path_of_name(client, 0)); admit(client, path)) {
        recorder_->before_creation(path);
      }
    } else if (kind == Kind::set_up_queue) {
      note_unseen_program(
          {program_of(os::peer_pid(client.socket)), "uses asynchronous I/O queues of io_uring or libaio"});
    } else if (kind == Kind::watch_code) {
      code_watch_.add(os::peer_pid(client.socket), std::move(client.enclosed[0]));
    } else if (kind == Kind::run_unseen_code) {
      note_unseen_program({client.request->names[0].data(), cause_of_unseen_code});
    } else if (kind != Kind::attach) {
      handle_file(client);
    }
  }

  void handle_file(Client& client) {
    const Request& request = *client.request;
    const Recorder::Target target{client.enclosed[0], examine(client.enclosed[0]),
                                  path_of(client.enclosed[0])};
    if (S_ISDIR(target.status.mode) && request.kind == Kind::touch && admit(client, target.path)) {
      return recorder_->before_name_change(target.path);
    }
    if (S_ISREG(target.status.mode) && request.kind == Kind::execute) {
      client.reply.file = is_loader(target.path) ? 1 : 0;
      if (const std::optional<std::string> cause = recorder_->examine_new_program(target)) {
        note_unseen_program({target.path, *cause});
      }
      return;
    }
    if (S_ISREG(target.status.mode) && admit(client, target.path)) {
      client.reply.file = recorder_->before_change(target, request, client.socket);
    }
  }

  void handle_mappings(Client& client) {
    const Request& request = *client.request;
    for (const SharedMapping& mapping : list_writable_mappings(os::peer_pid(client.socket), request.offset)) {
      const os::Descriptor file(::open(mapping.path.c_str(), O_PATH | O_CLOEXEC));
      if (const FileStatus status = file ? examine(file) : FileStatus(); S_ISREG(status.mode)) {
        const std::uint64_t size =
            request.offset != 0 ? request.offset - mapping.address + request.size : mapping.size;
        recorder_->before_mapping({file, status, mapping.path}, {mapping.offset, mapping.offset + size});
        ++client.reply.file;
      }
    }
  }

  void note_unseen_program(const UnseenProgram& program) {
    recorder_->add_unseen_program(program);
    if (reported_paths_.insert(program.path).second) {
      tell_agent(UserMessage{
          fmt::format("warning: the job runs '{}', whose changes to files cannot be followed, since it {}; a "
                      "return to a checkpoint from before that needs {}",
                      program.path, program.cause, acceptance_flag)});
    }
  }

  /// Says whether the change may go on. It may not if it would reach the original of a copied run directory.
  bool admit(Client& client, const std::string& path) {
    if (!recording_.relocation.is_left_behind(path)) {
      return !path.empty();
    }
    client.reply.error = EROFS;
    if (reported_paths_.insert(path).second) {
      tell_agent(
          UserMessage{fmt::format("the job may not change '{}', since it has been moved from there to '{}'",
                                  path, recording_.relocation.root)});
    }
    return false;
  }

  /// Does the work if there is a log, and gives the log up if that fails.
  void with_log(FunctionRef<void()> work) {
    if (recorder_ && table_.has_missed_change != 0) {
      give_up_log("a process could not report a change, having too many files open (ulimit -n)");
    }
    if (const auto error = recorder_ ? error_of(work) : std::nullopt) {
      give_up_log(error->what());
    }
  }

  void give_up_log(const std::string& reason) {
    if (mark_) {
      mark_->withdraw();
    }
    table_.generation = 0;
    if (recorder_) {
      recorder_->discard();
      recorder_.reset();
    }
    tell_agent(LogFailure{recording_.segment, reason});
  }

  void shut_down() {
    // Only a process that has escaped the job lasts so long, or one that is stuck in the kernel.
    const os::Nanoseconds deadline = os::now() + 10 * os::second;
    // A hook that asks meanwhile gets no answer, and so changes nothing before its process is killed.
    shared_table_file_ = {};
    while (::flock(table_file_.get(), LOCK_EX | LOCK_NB) != 0 && os::now() < deadline) {
      ::usleep(500);
    }
    with_log([this] { recorder_->seal(); });
    table_.generation = 0;
    table_.lease_end = os::never;
  }

  os::Descriptor agent_;
  os::Descriptor listener_;
  os::Descriptor table_file_;
  /// The hooks map the table through this open file description, whose lock lasts until the last mapping has
  /// gone.
  os::Descriptor shared_table_file_;
  os::Mapping mapping_;
  HookTable& table_;
  std::uint32_t generations_ = 0;

  Recording recording_;
  std::optional<CompletenessMark> mark_;
  std::optional<Recorder> recorder_;
  CodeWatch code_watch_{look_interval / 2};
  std::deque<Recording> postponed_;
  std::vector<Client> clients_;
  /// The paths of which the user has been told.
  std::set<std::string> reported_paths_;
};

}  // namespace

void serve_hooks(os::Descriptor agent, os::Descriptor listener, os::Descriptor table) {
  HookService(std::move(agent), std::move(listener), std::move(table)).run();
}

}  // namespace ductile::undo
