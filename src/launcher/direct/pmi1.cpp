// PMI-1, as srun --mpi=pmi2, Hydra and Flux speak it: lines of NAME=VALUE words, each answered by one line.

#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <map>

#include "base/variables.hpp"
#include "launcher/common/files.hpp"
#include "launcher/common/text.hpp"
#include "launcher/direct/pmi.hpp"

namespace ductile::launcher {
namespace {

std::uint32_t number_of_pmi(const char* name, const std::string& text) {
  const std::optional<std::uint32_t> value = to_number(text);
  if (!value) {
    fail(ErrorClass::other, "the launcher's {} is '{}', and must be a number", name, text);
  }
  return *value;
}

std::uint32_t number_in_variable(const char* name) {
  const char* text = Variable{name}.value();
  return number_of_pmi(name, text != nullptr ? text : "");
}

/// `place` is as "head:4711".
os::Descriptor connect_to_port(const std::string& place) {
  const std::size_t colon = place.rfind(':');
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          ::getaddrinfo(place.substr(0, colon).c_str(), place.substr(colon + 1).c_str(), &wanted, &found)) {
    fail(ErrorClass::other, "cannot find the launcher's PMI_PORT '{}': {}", place, ::gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    os::Descriptor socket(::socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (::connect(socket.get(), address->ai_addr, address->ai_addrlen) == 0) {
      return socket;
    }
  }
  os::fail_with_errno(fmt::format("reach the launcher's PMI_PORT '{}'", place));
}

/// What the launcher has not read when it gets an abort is lost.
void await_reading_of_output() {
  constexpr int most_pauses = 500;
  const auto has_unread = [](int stream) {
    int size = 0;
    struct stat status {};
    return ::fstat(stream, &status) == 0 && S_ISFIFO(status.st_mode) &&
           ::ioctl(stream, FIONREAD, &size) == 0 && size > 0;
  };
  for (int count = 0; count < most_pauses && (has_unread(STDOUT_FILENO) || has_unread(STDERR_FILENO));
       ++count) {
    ::poll(nullptr, 0, 10);
  }
}

class Pmi1 final : public Pmi {
 public:
  Pmi1() {
    if (Variable{"PMI_FD"}.value() != nullptr) {
      socket_ = os::Descriptor(static_cast<int>(number_in_variable("PMI_FD")));
      rank = number_in_variable("PMI_RANK");
      size = number_in_variable("PMI_SIZE");
    } else {
      socket_ = connect_to_port(Variable{"PMI_PORT"}.value());
      ask(fmt::format("cmd=initack pmiid={}", number_in_variable("PMI_ID")));
      // The size, the rank and a level of debugging follow, on a line each.
      Answer settings;
      for (int line = 0; line < 3; ++line) {
        settings.merge(receive());
      }
      rank = number_of_pmi("rank", settings["rank"]);
      size = number_of_pmi("size", settings["size"]);
    }
    ask("cmd=init pmi_version=1 pmi_subversion=1");
  }

  std::string broadcast(const std::string& text) override {
    const std::string place = fmt::format("kvsname={} key={}", ask("cmd=get_my_kvsname")["kvsname"], key);
    if (rank == 0) {
      ask(fmt::format("cmd=put {} value={}", place, text));
    }
    ask("cmd=barrier_in");
    std::string answer = rank == 0 ? text : ask("cmd=get " + place)["value"];
    if (!is_kept_) {
      end(0);
    }
    return answer;
  }

  void keep_for_end() override {
    // Only Hydra sets this variable.
    is_kept_ = Variable{"MPI_LOCALNRANKS"}.value() != nullptr;
    ::fcntl(socket_.get(), F_SETFD, FD_CLOEXEC);
  }

  void end(int status) override {
    if (socket_ && status == 0) {
      ask("cmd=finalize");
    } else if (socket_) {
      await_reading_of_output();
      const std::string line = fmt::format("cmd=abort exitcode={}\n", status);
      ::send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL);
      // Hydra does not answer, and kills the task.
      pollfd closed{socket_.get(), POLLIN};
      ::poll(&closed, 1, 5000);
    }
    socket_ = {};
  }

 private:
  using Answer = std::map<std::string, std::string>;

  [[noreturn]] static void fail_closed() {
    fail(ErrorClass::other,
         "the launcher's PMI connection is closed; a task can run only one MPI program, and a script around "
         "that must leave the descriptor of PMI_FD open");
  }

  Answer ask(const std::string& line) {
    // Unlike write, this harms no file that has since got the descriptor's number.
    if (::send(socket_.get(), (line + '\n').c_str(), line.size() + 1, MSG_NOSIGNAL) < 0) {
      fail_closed();
    }
    Answer answer = receive();
    if (answer.contains("rc") && answer["rc"] != "0") {
      fail(ErrorClass::other, "the launcher has refused PMI's {}: {}", line.substr(0, line.find(' ')),
           answer.contains("msg") ? answer["msg"] : answer["rc"]);
    }
    return answer;
  }

  Answer receive() {
    while (unread_.find('\n') == std::string::npos) {
      pollfd readable{socket_.get(), POLLIN};
      ::poll(&readable, 1, -1);
      std::array<char, 2 * longest_text> piece;
      const ssize_t count = ::recv(socket_.get(), piece.data(), piece.size(), 0);
      if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN)) {
        fail_closed();
      }
      unread_.append(piece.data(), std::max<ssize_t>(count, 0));
    }
    Answer answer;
    for (const std::string& word : split(unread_.substr(0, unread_.find('\n')), " ")) {
      answer[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    }
    unread_.erase(0, unread_.find('\n') + 1);
    return answer;
  }

  os::Descriptor socket_;
  bool is_kept_ = false;
  std::string unread_;
};

}  // namespace

std::unique_ptr<Pmi> connect_to_pmi1() {
  return std::make_unique<Pmi1>();
}

}  // namespace ductile::launcher
