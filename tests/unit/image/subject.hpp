#pragma once

// Runs a scenario in a child process, which saves itself and is restored as often as it likes.

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <string>

#include "base/error_of.hpp"
#include "image/capture/capture.hpp"
#include "image/restore/compatibility.hpp"
#include "image/restore/planner.hpp"
#include "image/restore/verification.hpp"

/// For the child, which cannot report to the test in any other way.
#define REQUIRE(condition) ductile::image::require(static_cast<bool>(condition), #condition, __LINE__)

namespace ductile::image {

inline void require(bool holds, const char* condition, int line) {
  if (!holds) {
    std::fprintf(stderr, "line %d: %s does not hold (errno %d)\n", line, condition, errno);
    ::_exit(1);
  }
}

class InFolder : public testing::Test {
 protected:
  InFolder() : folder_(testing::TempDir() + "ductile image XXXXXX") { ::mkdtemp(folder_.data()); }
  ~InFolder() override { std::filesystem::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ + '/' + name; }

 private:
  std::string folder_;
};

class Subject : public InFolder {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a process under a sanitizer cannot be saved";
#endif
  }

  // For the scenario.

  /// Saves the process, which goes on.
  void save() {
    REQUIRE(!capture_self(false));
  }

  /// Ends the process, and returns in one that is made from its image.
  void restart() {
    const pid_t earlier = ::getpid();
    REQUIRE(capture_self(true));
    REQUIRE(::getpid() != earlier);
  }

  void expect_refusal(const std::string& cause) {
    const auto error = error_of([this] { save(); });
    require(error && std::string(error->what()).find(cause) != std::string::npos,
            error ? error->what() : "the refusal", 0);
  }

  // For the test.

  void run(const std::function<void()>& scenario) {
    pid_t child = ::fork();
    if (child == 0) {
      prepare_process();
      scenario();
      ::_exit(0);
    }
    int status = wait_for(child);
    while (status == stopped) {
      while_stopped();
      status = restore();
    }
    EXPECT_EQ(status, 0);
  }

  std::function<void()> while_stopped = [] {};

 private:
  static constexpr int stopped = 75;

  bool capture_self(bool stops) {
    const std::string clock = path("clock");
    ::unlink(path("image").c_str());
    SharedCheckpointState shared_state(os::create_memory_file("state"));
    const auto written = [&] {
      if (stops) {
        const os::Nanoseconds now = os::now();
        ::_exit(::write(::creat(clock.c_str(), 0600), &now, sizeof now) > 0 ? stopped : 1);
      }
      shared_state.announce(SharedCheckpointState::Stage::over);
    };
    return capture({path("image")}, shared_state,
                   {[&] { shared_state.announce(SharedCheckpointState::Stage::writing); }, written,
                    [](const char* note) { REQUIRE(std::string_view(note) == "a note"); }});
  }

  static int wait_for(pid_t child) {
    int status = 0;
    ::waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

  int restore() {
    const std::array images{ImageFile(path("image"))};
    verify_pages(images);
    check_compatibility(images[0]);
    os::Nanoseconds then = 0;
    EXPECT_GT(::read(os::Descriptor(::open(path("clock").c_str(), O_RDONLY)).get(), &then, sizeof then), 0);
    const RestoredObjects objects(images);
    const os::Descriptor plan = plan_restoration(images[0], objects, then - os::now(), "a note");
    const std::string argument = path_for_others(plan);
    const pid_t child = ::fork();
    if (child == 0) {
      ::execl(RESTORER, RESTORER, argument.c_str(), nullptr);
      ::_exit(127);
    }
    return wait_for(child);
  }
};

}  // namespace ductile::image
