// A restored process has its memory and its files.

#include <dirent.h>
#include <dlfcn.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include <cstring>
#include <fstream>

#include "image/subject.hpp"
#include "os/small_file.hpp"

namespace ductile::image {
namespace {

using Memory = Subject;
using Files = Subject;

char* map_memory(Bytes size, int flags, int file = -1) {
  void* memory =
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, flags | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
  REQUIRE(memory != MAP_FAILED);
  return static_cast<char*>(memory);
}

std::string read_some(int file, Bytes size) {
  std::string text(size, '\0');
  text.resize(std::max<ssize_t>(::read(file, text.data(), size), 0));
  return text;
}

void put(int file, std::string_view text) {
  REQUIRE(::write(file, text.data(), text.size()) == static_cast<ssize_t>(text.size()));
}

int descend(int depth) {
  std::array<volatile char, 4096> frame{};
  return depth == 0 ? 0 : descend(depth - 1) + 1 + frame[depth % 4096];
}

/// The lines of /proc/self/maps for the vDSO and its data.
std::string kernel_lines() {
  std::string found;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    found += line.find("[v") != std::string::npos ? line : "";
  }
  return found;
}

TEST_F(Memory, HeapAndStackGoOnGrowing) {
  run([this] {
    std::vector<std::string> texts(1000, std::string(100, 'a'));
    const std::string kernel = kernel_lines();
    restart();
    texts.resize(100000, std::string(100, 'b'));
    REQUIRE(texts[999] == std::string(100, 'a') && descend(1000) == 1000);
    REQUIRE(kernel.find("[vvar]") != std::string::npos && kernel_lines() == kernel);
    REQUIRE(os::read_small_file("/proc/self/cmdline")->find("unit_image") != std::string::npos);
    REQUIRE(::dlopen("libanl.so.1", RTLD_NOW) != nullptr);
  });
}

TEST_F(Memory, UntouchedAndZeroPagesTakeNoRoom) {
  while_stopped = [this] { EXPECT_LT(last_image().header().page_count * page, 24 * mebibyte); };
  run([this] {
    constexpr Bytes size = 1024 * mebibyte;
    const std::array areas{map_memory(size, MAP_PRIVATE | MAP_NORESERVE), map_memory(size, MAP_SHARED)};
    for (char* area : areas) {
      std::memset(area, 0, 32 * mebibyte);
      area[size / 2 + 1] = 7;
    }
    restart();
    for (const char* area : areas) {
      REQUIRE(area[size / 2 + 1] == 7 && area[0] == 0 && area[size - 1] == 0);
    }
  });
}

TEST_F(Memory, ProtectedPagesKeepTheirContentsAndTheirProtection) {
  run([this] {
    char* area = map_memory(page, MAP_PRIVATE);
    area[5] = 5;
    ::mprotect(area, page, PROT_NONE);
    save();
    restart();
    REQUIRE(::access(area, F_OK) < 0 && errno == EFAULT);
    ::mprotect(area, page, PROT_READ);
    REQUIRE(area[5] == 5);
  });
}

TEST_F(Memory, AMappedFileOutlivesItsReplacement) {
  std::ofstream(path("library")) << "old";
  while_stopped = [this] { std::filesystem::remove(path("library")); };
  run([this] {
    // It reaches past the file's end.
    const char* mapped =
        map_memory(4 * page, MAP_PRIVATE, os::Descriptor(::open(path("library").c_str(), O_RDONLY)).get());
    restart();
    restart();
    REQUIRE(std::string(mapped) == "old");
  });
}

TEST_F(Memory, APageOfAFileThatCannotBeReadIsNotTakenForItsEnd) {
  // A guard page fails as one on a bad disk does.
  constexpr int install_guard = 102;
  constexpr int remove_guard = 103;
  std::ofstream(path("table")) << std::string(4 * page, 'x');
  const auto map_table = [this] {
    return map_memory(6 * page, MAP_PRIVATE, os::Descriptor(::open(path("table").c_str(), O_RDONLY)).get());
  };
  char* probe = map_table();
  const bool has_guards = ::madvise(probe, page, install_guard) == 0;
  ::munmap(probe, 6 * page);
  if (!has_guards) {
    GTEST_SKIP() << "this kernel has no guard pages in files";
  }
  run([&] {
    char* mapped = map_table();
    const auto refuse = [&](Bytes offset) {
      REQUIRE(::madvise(mapped + offset, page, install_guard) == 0);
      expect_refusal(fmt::format("cannot read byte {} of the mapped file '{}'", offset, path("table")));
      REQUIRE(::madvise(mapped + offset, page, remove_guard) == 0);
    };
    // A file that still has its name is read by that.
    mapped[3 * page] = 'y';
    ::unlink(path("table").c_str());
    refuse(0);
    refuse(page);
    restart();
    REQUIRE(mapped[page] == 'x' && mapped[3 * page] == 'y');
  });
}

TEST_F(Memory, MappingsOfAMemoryFileStayOne) {
  run([this] {
    const int file = ::memfd_create("shared", 0);
    REQUIRE(::ftruncate(file, 3 * mebibyte + 5) == 0);
    char* first = map_memory(3 * mebibyte, MAP_SHARED, file);
    const char* second = map_memory(page, MAP_SHARED, file);
    first[3 * mebibyte - 1] = 'z';
    restart();
    first[0] = 'a';
    REQUIRE(second[0] == 'a' && first[3 * mebibyte - 1] == 'z' && read_some(file, 1) == "a");
    REQUIRE(::lseek(file, 0, SEEK_END) == 3 * mebibyte + 5);
  });
}

TEST_F(Files, ReopenAtTheirOffsets) {
  std::ofstream(path("input")) << "0123456789";
  run([this] {
    const int input = ::open(path("input").c_str(), O_RDONLY | O_CLOEXEC);
    const int copy = ::dup2(input, 200);
    const int separate = ::open(path("input").c_str(), O_RDONLY);
    const int log = ::open(path("log").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
    read_some(input, 3);
    put(log, "before ");
    restart();
    put(log, "after");
    REQUIRE(read_some(input, 2) == "34" && read_some(copy, 2) == "56" && read_some(separate, 1) == "0");
    REQUIRE(::fcntl(input, F_GETFD) == FD_CLOEXEC && ::fcntl(copy, F_GETFD) == 0);
  });
  EXPECT_EQ(os::read_small_file(path("log")), "before after");
}

TEST_F(Files, ThatAreUnlinkedReturn) {
  run([this] {
    const int scratch = ::open(path("scratch").c_str(), O_RDWR | O_CREAT, 0600);
    ::unlink(path("scratch").c_str());
    ::lseek(scratch, 100 * mebibyte, SEEK_SET);
    put(scratch, "kept");
    restart();
    put(scratch, "!");
    restart();
    REQUIRE(::lseek(scratch, -6, SEEK_END) == 100 * mebibyte - 1 &&
            read_some(scratch, 9) == std::string("\0kept!", 6));
  });
}

TEST_F(Files, ThatAreUnlinkedStayLockedAndInPlace) {
  run([this] {
    const int scratch = ::open(path("scratch").c_str(), O_RDWR | O_CREAT, 0600);
    ::unlink(path("scratch").c_str());
    put(scratch, "kept");
    REQUIRE(::lockf(scratch, F_TLOCK, 0) == 0);
    const auto is_as_before = [&] {
      struct flock probe {
        .l_type = F_WRLCK
      };
      return ::fcntl(scratch, F_OFD_GETLK, &probe) == 0 && probe.l_type == F_WRLCK &&
             ::lseek(scratch, 0, SEEK_CUR) == 4;
    };
    save();
    REQUIRE(is_as_before());
    restart();
    REQUIRE(is_as_before());
  });
}

TEST_F(Files, DirectoryMaskAndLocksReturn) {
  run([this] {
    REQUIRE(::chdir(path("").c_str()) == 0);
    ::umask(027);
    REQUIRE(::flock(::creat("locked", 0600), LOCK_EX) == 0);
    const int directory = ::open(".", O_RDONLY | O_DIRECTORY);
    restart();
    REQUIRE(::umask(0) == 027 && ::faccessat(directory, "locked", F_OK, 0) == 0);
    REQUIRE(::flock(::open("locked", O_RDONLY), LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK);
  });
}

TEST_F(Files, OwnPipesCountersAndPollsReturn) {
  run([this] {
    std::array<int, 2> ends{};
    REQUIRE(::pipe2(ends.data(), O_NONBLOCK) == 0);
    put(ends[1], "waiting");
    const int counter = ::eventfd(42, 0);
    const int poll = ::epoll_create1(0);
    epoll_event event{.events = EPOLLIN, .data = {.u64 = 99}};
    ::epoll_ctl(poll, EPOLL_CTL_ADD, ends[0], &event);
    save();
    restart();
    eventfd_t count = 0;
    event = {};
    REQUIRE(::epoll_wait(poll, &event, 1, 0) == 1 && event.data.u64 == 99);
    REQUIRE(read_some(ends[0], 99) == "waiting" && read_some(ends[0], 1).empty() && errno == EAGAIN);
    REQUIRE(::eventfd_read(counter, &count) == 0 && count == 42);
  });
}

TEST_F(Files, OwnSocketPairsAndTimersReturn) {
  run([this] {
    std::array<int, 2> ends{};
    REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
    put(ends[0], "forth");
    put(ends[1], "back");
    const int timer = ::timerfd_create(CLOCK_MONOTONIC, 0);
    itimerspec setting{{1000, 0}, {0, 1}};
    ::timerfd_settime(timer, 0, &setting, nullptr);
    restart();
    put(ends[0], "!");
    REQUIRE(read_some(ends[1], 99) == "forth!" && read_some(ends[0], 99) == "back");
    REQUIRE(read_some(timer, 8).front() == 1 && ::timerfd_gettime(timer, &setting) == 0);
    REQUIRE(setting.it_value.tv_sec > 900);
  });
}

TEST_F(Files, WhatCannotBeSavedIsNamedAndHarmsNothing) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const std::array<os::Descriptor, 2> of_test{os::Descriptor(ends[0]), os::Descriptor(ends[1])};
  const std::string foreign_end = path_for_others(of_test[1]);
  run([&] {
    std::ranges::for_each(ends, ::close);
    const auto refuse = [this](int descriptor, const std::string& cause) {
      expect_refusal(fmt::format("{} open, as descriptor {}", cause, descriptor));
      ::close(descriptor);
    };
    refuse(::socket(AF_UNIX, SOCK_STREAM, 0), "a socket");
    refuse(::posix_openpt(O_RDWR | O_NOCTTY), "ptmx'");
    refuse(::open(foreign_end.c_str(), O_WRONLY), "one end of a pipe");
    FILE* child = ::popen("cat", "w");
    expect_refusal("a child process");
    ::pclose(child);
    restart();
  });
}

}  // namespace
}  // namespace ductile::image
