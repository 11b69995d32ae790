// What a process has open or mapped of its host returns, or is refused at the checkpoint.

#include <arpa/inet.h>
#include <linux/capability.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>
#include <fstream>
#include <future>
#include <thread>

#include "image/subject.hpp"
#include "os/small_file.hpp"

namespace ductile::image {
namespace {

namespace fs = std::filesystem;

using KernelFiles = Subject;
using NameService = Subject;
using Sockets = Subject;
using FilesOutOfReach = Subject;

std::string read_start(int file) {
  std::string text(256, '\0');
  text.resize(std::max<ssize_t>(::pread(file, text.data(), text.size(), 0), 0));
  return text;
}

bool is_defunct(int file) {
  char byte = 0;
  return ::fcntl(file, F_GETFD) >= 0 && ::read(file, &byte, 1) < 0 && ::write(file, &byte, 1) < 0;
}

char* map_shared(int file, int protection, Bytes size = page) {
  void* memory = ::mmap(nullptr, size, protection, MAP_SHARED, file, 0);
  REQUIRE(memory != MAP_FAILED);
  return static_cast<char*>(memory);
}

TEST_F(KernelFiles, FollowTheProcessAndItsThreads) {
  run([this] {
    std::promise<int> opened;
    std::promise<void> restarted;
    std::thread thread([&] {
      opened.set_value(::open("/proc/thread-self/stat", O_RDONLY));
      restarted.get_future().wait();
    });
    const int of_thread = opened.get_future().get();
    const int copy = ::dup(of_thread);
    const int of_leader = ::open("/proc/thread-self", O_RDONLY | O_DIRECTORY);
    const int own = ::open("/proc/self", O_RDONLY | O_DIRECTORY);
    const int tasks = ::open("/proc/self/task", O_RDONLY | O_DIRECTORY);
    const int memory = ::open("/proc/meminfo", O_RDONLY);
    for (int round = 0; round < 2; ++round) {
      restart();
      const int thread_id = std::stoi(read_start(of_thread));
      REQUIRE(thread_id != os::real_pid() && std::stoi(read_start(copy)) == thread_id);
      REQUIRE(::faccessat(tasks, std::to_string(thread_id).c_str(), F_OK, 0) == 0);
      for (const int directory : {own, of_leader}) {
        REQUIRE(std::stoi(read_start(os::Descriptor(::openat(directory, "stat", O_RDONLY)).get())) ==
                ::getpid());
      }
      REQUIRE(read_start(memory).starts_with("MemTotal"));
    }
    restarted.set_value();
    thread.join();
  });
}

TEST_F(KernelFiles, OfAnotherProcessOrAnEndedThreadReturnDefunct) {
  run([this] {
    const int of_parent = ::open(fmt::format("/proc/{}/stat", ::getppid()).c_str(), O_RDONLY);
    int of_thread = -1;
    std::thread([&] { of_thread = ::open("/proc/thread-self/stat", O_RDONLY); }).join();
    restart();
    restart();
    REQUIRE(is_defunct(of_parent) && is_defunct(of_thread));
  });
}

sockaddr_un address_at(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

/// It listens in the test's process, and so outlives the scenario's.
class Daemon {
 public:
  explicit Daemon(const std::string& path) : address_(address_at(path)) {
    fs::create_directories(fs::path(path).parent_path());
    EXPECT_EQ(::bind(listener_.get(), reinterpret_cast<sockaddr*>(&address_), sizeof address_), 0);
    EXPECT_EQ(::listen(listener_.get(), 1), 0);
  }

  /// For the scenario. Without a reply the connection stays open and idle; after one the daemon closes it.
  int connect(std::string_view reply = {}) {
    const int client = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    REQUIRE(::connect(client, reinterpret_cast<sockaddr*>(&address_), sizeof address_) == 0);
    if (!reply.empty()) {
      const os::Descriptor served(::accept(listener_.get(), nullptr, nullptr));
      REQUIRE(::write(served.get(), reply.data(), reply.size()) > 0);
    }
    listener_ = {};
    return client;
  }

 private:
  sockaddr_un address_;
  os::Descriptor listener_{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

bool is_hung_up(int socket) {
  pollfd state{.fd = socket};
  return ::poll(&state, 1, 0) == 1 && (state.revents & POLLHUP) != 0;
}

TEST_F(NameService, ConnectionsReturnHungUpWithWhatHadArrived) {
  std::vector<Daemon> daemons;
  for (const char* name :
       {"sss/pipes/nss", "nscd/socket", "winbindd/pipe", "systemd/userdb/io.systemd.Multiplexer"}) {
    daemons.emplace_back(path(name));
  }
  Daemon nslcd(path("nslcd/socket"));
  run([&] {
    std::vector<int> idle(daemons.size());
    std::ranges::transform(daemons, idle.begin(), [](Daemon& daemon) { return daemon.connect(); });
    const int answered = nslcd.connect("users");
    save();
    REQUIRE(std::ranges::none_of(idle, is_hung_up));
    restart();
    restart();
    std::array<char, 8> reply{};
    REQUIRE(std::ranges::all_of(idle, is_hung_up) && (::fcntl(idle[0], F_GETFL) & O_NONBLOCK) != 0);
    REQUIRE(::read(answered, reply.data(), reply.size()) == 5 && std::string_view(reply.data()) == "users");
    REQUIRE(::read(answered, reply.data(), reply.size()) == 0);
  });
}

TEST_F(NameService, CachesReturnAsAbandonedCopies) {
  const std::string contents(page, 'x');
  for (const char* name : {"var/lib/sss/mc/passwd", "var/cache/nscd/hosts"}) {
    fs::create_directories(fs::path(path(name)).parent_path());
    std::ofstream(path(name)) << contents;
  }
  while_stopped = [this] { fs::remove_all(path("var")); };
  run([&] {
    const int file = ::open(path("var/lib/sss/mc/passwd").c_str(), O_RDONLY | O_CLOEXEC);
    const std::string_view of_sssd(map_shared(file, PROT_READ), page);
    const std::string_view of_nscd(
        map_shared(os::Descriptor(::open(path("var/cache/nscd/hosts").c_str(), O_RDONLY)).get(), PROT_READ),
        page);
    save();
    REQUIRE(of_nscd == contents);
    restart();
    restart();
    struct stat status {};
    REQUIRE(::fstat(file, &status) == 0 && status.st_nlink == 0 && of_sssd == contents);
    REQUIRE(of_nscd == std::string(contents).replace(12, 12, 12, '\0'));
  });
}

TEST_F(Sockets, AreRefusedWithTheirPeersName) {
  Daemon database(path("database"));
  run([&] {
    const int local = database.connect();
    expect_refusal(fmt::format("as descriptor {}, which is connected to '{}'", local, path("database")));
    // The lowest descriptor is the one that is named.
    const int listener = ::fcntl(os::Descriptor(::socket(AF_INET, SOCK_STREAM, 0)).get(), F_DUPFD, 100);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* any = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    REQUIRE(::bind(listener, any, size) == 0 && ::listen(listener, 1) == 0 &&
            ::getsockname(listener, any, &size) == 0);
    ::close(local);
    expect_refusal(fmt::format("which is bound to '127.0.0.1:{}'", ntohs(address.sin_port)));
    REQUIRE(::connect(::socket(AF_INET, SOCK_STREAM, 0), any, size) == 0);
    expect_refusal(fmt::format("which is connected to '127.0.0.1:{}'", ntohs(address.sin_port)));
  });
}

/// Permissions then hold for root too.
void drop_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> sets{};
  REQUIRE(::syscall(SYS_capget, &header, sets.data()) == 0);
  sets[0].effective &= ~(CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH));
  // Before Linux 5.8, `access` counts all that root is permitted.
  sets[0].permitted = sets[0].effective;
  REQUIRE(::syscall(SYS_capset, &header, sets.data()) == 0);
}

TEST_F(FilesOutOfReach, ThatAreOnlyReadAreSaved) {
  std::ofstream(path("open")) << "0123";
  std::ofstream(path("mapped")) << "table";
  while_stopped = [this] {
    fs::remove(path("open"));
    fs::remove(path("mapped"));
  };
  run([this] {
    drop_capabilities();
    const int file = ::open(path("open").c_str(), O_RDONLY);
    const char* mapped =
        map_shared(os::Descriptor(::open(path("mapped").c_str(), O_RDONLY)).get(), PROT_READ);
    REQUIRE(::lseek(file, 2, SEEK_SET) == 2 && ::fchmod(file, 0) == 0 &&
            ::chmod(path("mapped").c_str(), 0) == 0);
    restart();
    REQUIRE(::lseek(file, 0, SEEK_CUR) == 2 && read_start(file) == "0123" &&
            std::string_view(mapped) == "table");
  });
}

TEST_F(FilesOutOfReach, ThatAreWrittenAreRefused) {
  run([this] {
    drop_capabilities();
    const int file = ::open(path("result").c_str(), O_RDWR | O_CREAT, 0444);
    expect_refusal(fmt::format("'{}' open, as descriptor {}, and could not open it again: Permission denied",
                               path("result"), file));
    char* mapped = map_shared(file, PROT_WRITE);
    ::close(file);
    expect_refusal(fmt::format("mapped '{}' for writing, and could not open it again", path("result")));
    ::munmap(mapped, page);
    REQUIRE(::creat(path("first").c_str(), 0600) >= 0);
    fs::create_hard_link(path("first"), path("second"));
    fs::remove(path("first"));
    expect_refusal("that name does not lead to it");
    fs::remove(path("second"));
    restart();
  });
}

class NamedSharedMemory : public Subject {
 protected:
  ~NamedSharedMemory() override { remove(); }

  void remove() const {
    fs::remove_all(directory);
    ::sem_unlink(name.c_str());
  }

  const std::string name = fmt::format("/ductile-test-{}", ::getpid());
  const std::string directory = "/dev/shm" + name;
  const std::string table = directory + "/table";
};

TEST_F(NamedSharedMemory, ReturnsWholeUnderItsName) {
  while_stopped = [this] { remove(); };
  run([this] {
    fs::create_directory(directory);
    std::ofstream(table) << std::string(3 * page, 'x') << "end";
    fs::permissions(table, fs::perms{0640});
    char* mapped = map_shared(os::Descriptor(::open(table.c_str(), O_RDWR)).get(), PROT_READ | PROT_WRITE);
    const int log = ::open((directory + "/log").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
    sem_t* semaphore = ::sem_open(name.c_str(), O_CREAT | O_EXCL, 0600, 5);
    for (int round = 0; round < 2; ++round) {
      mapped[round] = 'a';
      REQUIRE(::write(log, "line", 4) == 4 && ::sem_post(semaphore) == 0);
      restart();
    }
    mapped[2] = 'b';
    REQUIRE(os::read_small_file(table) == "aab" + std::string(3 * page - 3, 'x') + "end");
    REQUIRE(fs::status(table).permissions() == fs::perms{0640} &&
            os::read_small_file(directory + "/log") == "lineline");
    int value = 0;
    REQUIRE(::sem_post(::sem_open(name.c_str(), 0)) == 0 && ::sem_getvalue(semaphore, &value) == 0 &&
            value == 8);
  });
}

TEST_F(NamedSharedMemory, ThatIsThereServesOnlyWithTheSameContentsAndStaysLocked) {
  while_stopped = [this] {
    std::ofstream(table) << "new";
    const std::array images{last_image()};
    const auto error = error_of([&] { const RestoredObjects objects(images); });
    EXPECT_TRUE(error && std::string(error->what()).ends_with("this host has another of that name"));
    std::ofstream(table) << "old";
  };
  run([this] {
    fs::create_directory(directory);
    std::ofstream(table) << "old";
    const char* mapped = map_shared(os::Descriptor(::open(table.c_str(), O_RDONLY)).get(), PROT_READ);
    const int file = ::open(table.c_str(), O_WRONLY);
    REQUIRE(::lockf(file, F_TLOCK, 0) == 0);
    const auto is_locked = [&] {
      struct flock probe {
        .l_type = F_WRLCK
      };
      return ::fcntl(file, F_OFD_GETLK, &probe) == 0 && probe.l_type == F_WRLCK;
    };
    save();
    REQUIRE(is_locked());
    restart();
    REQUIRE(is_locked() && std::string_view(mapped) == "old");
  });
}

}  // namespace
}  // namespace ductile::image
