// Jobs whose hosts each have a cache of the files that they share.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <string>

#include "../../system/programs/scenario.hpp"

using namespace scenario;

namespace {

void pause_until(const char* name) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) {
    std::puts(name);
    std::fflush(stdout);
    while (::access(name, F_OK) != 0) {
      ::usleep(50'000);
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

/// Each rank has just been told that there is no such file, or that there is one.
void open_after_looking() {
  for (int round = 0; round < 4; ++round) {
    const bool is_seen = ::access("data", F_OK) == 0;
    REQUIRE(round > 0 || !is_seen);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File file = MPI_FILE_NULL;
    REQUIRE(MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR,
                          MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_write_at(file, world_rank() * MPI_Offset{sizeof round}, &round, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(file);
    MPI_Offset size = 0;
    MPI_File_get_size(file, &size);
    REQUIRE(size == world_size() * MPI_Offset{sizeof round});
    MPI_File_preallocate(file, 20'000);
    MPI_File_get_size(file, &size);
    REQUIRE(size == 20'000);
    MPI_File_close(&file);
    if (world_rank() == round % world_size()) {
      REQUIRE(MPI_File_delete("data", MPI_INFO_NULL) == MPI_SUCCESS);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

/// The ranks take turns to append to "log", to count in "count", to replace "latest", and to write the next
/// page of "pages", which all keep open. So all but one have an old size of that.
void take_turns() {
  std::array<char, 4096> page{};
  if (world_rank() == 0) {
    std::ofstream("count") << 0;
    std::ofstream("pages").flush();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  const int pages = ::open("pages", O_WRONLY | O_CREAT, 0666);
  for (int step = 0; step < 12; ++step) {
    if (step % world_size() == world_rank()) {
      std::ofstream("log", std::ios::app) << step << '\n';
      int count = -1;
      std::ifstream("count") >> count;
      std::fstream("count") << count + 1;
      std::ofstream("draft") << step;
      REQUIRE(std::rename("draft", "latest") == 0);
      page.fill(static_cast<char>('a' + step));
      REQUIRE(::pwrite(pages, page.data(), page.size(), step * std::ssize(page)) == std::ssize(page));
      REQUIRE(::fsync(pages) == 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (step == 3 || step == 8) {
      pause_until(step == 3 ? "save" : "stop");
    }
  }
  ::close(pages);
}

/// Both ranks keep "records" open. Rank 0 has an outdated page of it in its cache when it writes the one
/// before, and later reads a distant page for the first time.
void write_beside_outdated_page() {
  constexpr int last = 1023;
  std::array<char, 4096> page{};
  if (world_rank() == 1) {
    std::ofstream("records") << std::string((last + 1) * page.size(), '.');
  }
  MPI_Barrier(MPI_COMM_WORLD);
  const int records = ::open("records", O_RDWR | O_CREAT, 0666);
  const auto write = [&](int rank, off_t index, char letter) {
    page.fill(letter);
    REQUIRE(
        world_rank() != rank ||
        (::pwrite(records, page.data(), page.size(), index * std::ssize(page)) > 0 && ::fsync(records) == 0));
    MPI_Barrier(MPI_COMM_WORLD);
  };
  const auto expect = [&](off_t index, char letter) {
    REQUIRE(world_rank() != 0 ||
            (::pread(records, page.data(), page.size(), index * std::ssize(page)) > 0 && page[0] == letter));
    MPI_Barrier(MPI_COMM_WORLD);
  };
  expect(1, '.');
  write(1, 1, 'b');
  pause_until("save");
  write(0, 0, 'a');
  write(1, last, 'z');
  expect(last, 'z');
  pause_until("stop");
  ::close(records);
}

/// The ranks write bytes in turn, and say that gaps may be rewritten. Rank 0 prints whether there is an
/// atomic mode.
void interleave() {
  const std::string bytes(2000, static_cast<char>('a' + world_rank()));
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_CHAR, 0, world_size(), &spaced);
  MPI_Type_commit(&spaced);
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, "woven", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_UNIQUE_OPEN,
                MPI_INFO_NULL, &file);
  MPI_File_set_view(file, world_rank(), MPI_CHAR, spaced, "native", MPI_INFO_NULL);
  for (std::size_t done = 0; done < bytes.size(); done += 100) {
    REQUIRE(MPI_File_write(file, bytes.data(), 100, MPI_CHAR, MPI_STATUS_IGNORE) == MPI_SUCCESS);
  }
  const int result = MPI_File_set_atomicity(file, 1);
  if (world_rank() == 0) {
    std::puts(result == MPI_SUCCESS ? "atomic" : "not atomic");
  }
  MPI_File_close(&file);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(nullptr, nullptr);
  play(argc, argv,
       {{"looking", open_after_looking},
        {"turns", take_turns},
        {"outdated", write_beside_outdated_page},
        {"interleave", interleave}});
  return MPI_Finalize();
}
