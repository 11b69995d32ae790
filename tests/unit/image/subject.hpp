#pragma once

// Runs a scenario in a child process, which saves itself and is restored as often as it likes. The test plays
// the agent. They talk through files, since a pipe would be saved and a signal would disturb the scenario.

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <string>

#include "base/error_of.hpp"
#include "image/capture/capture.hpp"
#include "image/restore/compatibility.hpp"
#include "image/restore/file_access.hpp"
#include "image/restore/planner.hpp"
#include "image/restore/verification.hpp"
#include "image/storing/checkpoint_writer.hpp"
#include "os/real_pid.hpp"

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
    // A pipe or socket that the test's own caller has left open cannot be saved.
    for (int number = STDERR_FILENO + 1; number < 1024; ++number) {
      struct stat status {};
      if (::fstat(number, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))) {
        ::close(number);
      }
    }
  }

  // For the scenario.

  /// Saves the process, which goes on.
  void save() {
    REQUIRE(!capture_self(false));
  }

  /// Ends the process, and returns in one that is made from its image.
  void restart() {
    const pid_t known = ::getpid();
    const pid_t real = os::real_pid();
    REQUIRE(capture_self(true));
    REQUIRE(::getpid() == known && os::real_pid() != real);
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

  /// The image of the last checkpoint that was stored.
  ImageFile last_image() const {
    return ImageFile(folder_of(stored_) + "/image");
  }
  std::string folder_of(std::uint32_t checkpoint) const {
    return path(fmt::format("saved-{}", checkpoint));
  }

  /// How many pages the checkpoint has written, beside those that it shares with earlier ones.
  std::uint64_t pages_written_by(std::uint32_t checkpoint) const {
    return written_pages_.at(checkpoint);
  }

  std::function<void()> while_stopped = [] {};
  std::function<void(std::uint32_t)> when_stored = [](std::uint32_t /*checkpoint*/) {};
  /// How far the scenario may get ahead of the writer.
  std::uint32_t most_pages_ahead = 1 << 20;
  Bytes reserved_for_staging = 0;

 private:
  static constexpr int stopped = 75;

  static void await_file(const std::string& file, bool to_exist) {
    while ((::access(file.c_str(), F_OK) == 0) != to_exist) {
      ::usleep(200);
    }
  }

  bool capture_self(bool stops) {
    const std::string clock = path("clock");
    const std::string staging = path("staging");
    ::mkdir(path("request").c_str(), 0777);
    await_file(staging, true);
    SharedCheckpointState shared_state(os::create_memory_file("state"));
    const auto written = [&] {
      await_file(staging, false);
      if (stops) {
        const os::Nanoseconds now = os::now();
        ::_exit(::write(::creat(clock.c_str(), 0600), &now, sizeof now) > 0 ? stopped : 1);
      }
      shared_state.announce(SharedCheckpointState::Stage::over);
    };
    const auto [outcome, failure] =
        capture({staging.c_str()}, shared_state,
                {[&] { shared_state.announce(SharedCheckpointState::Stage::writing); }, written,
                 [](const char* note) { REQUIRE(std::string_view(note) == "a note"); }});
    if (outcome >= CaptureOutcome::Kind::failed) {
      await_file(staging, false);
      // The launcher too tries again if threads are slow to park. An exception would wait for them to end.
      if (stops) {
        require(outcome == CaptureOutcome::Kind::obstructed && ++obstructions_ < 10, failure.data(),
                __LINE__);
        std::fprintf(stderr, "trying again: %s\n", failure.data());
        return capture_self(stops);
      }
      fail(ErrorClass::other, "{}", failure.data());
    }
    return outcome == CaptureOutcome::Kind::restored;
  }

  void store() {
    const std::uint32_t number = ++attempts_;
    std::filesystem::create_directory(folder_of(number));
    const auto previous = std::make_shared<PreviousPages>(
        stored_ != 0 ? std::vector{folder_of(stored_) + "/image"} : std::vector<std::string>());
    const auto staging = std::make_shared<StagingFile>();
    staging->header().most_ahead = most_pages_ahead;
    staging->reserve(reserved_for_staging);
    staging->header().previous_blocks = previous->file().get();
    CheckpointWriter writer({.folder = folder_of(number),
                             .number = number,
                             .images = {{"image", staging}},
                             .previous = previous,
                             .spare_memory = [] { return 1024 * mebibyte; },
                             .is_over = [] {}},
                            files_);
    writer.hurry();
    std::filesystem::create_symlink(path_for_others(staging->file()), path("staging"));
    while (!writer.outcome() && staging->header().phase < StagingHeader::Phase::failed) {
      ::usleep(200);
    }
    if (const auto outcome = writer.outcome()) {
      EXPECT_EQ(outcome->failure, std::nullopt);
      stored_ = number;
      written_pages_[number] = staging->produced() / page;
      when_stored(number);
    }
    std::filesystem::remove(path("staging"));
  }

  int wait_for(pid_t child) {
    int status = 0;
    while (::waitpid(child, &status, WNOHANG) == 0) {
      ::rmdir(path("request").c_str()) == 0 ? store() : void(::usleep(200));
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

  int restore() {
    const std::array images{last_image()};
    verify_pages(images);
    check_compatibility(images[0]);
    os::Nanoseconds then = 0;
    EXPECT_GT(::read(os::Descriptor(::open(path("clock").c_str(), O_RDONLY)).get(), &then, sizeof then), 0);
    const RestoredObjects objects(images, std::nullopt, path("kept"));
    const TreePlan plan(std::array{RestoredProcess{images.data()}}, objects,
                        {.restorer = RESTORER, .clock_offset = then - os::now(), .note = "a note"});
    const pid_t child = ::fork();
    if (child == 0) {
      ::execl(RESTORER, RESTORER, plan.command().words.back().c_str(), nullptr);
      ::_exit(127);
    }
    return wait_for(child);
  }

  FileStore files_;
  int obstructions_ = 0;
  std::uint32_t attempts_ = 0;
  std::uint32_t stored_ = 0;
  std::map<std::uint32_t, std::uint64_t> written_pages_;
};

}  // namespace ductile::image
