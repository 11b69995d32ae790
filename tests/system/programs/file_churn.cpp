// file_churn SEED STEPS: each rank does seeded random things to files, in a folder of its own, in one file
// with the others, and in a common folder whose turn goes round. What it reads decides what it writes later,
// so any difference spreads. CHURN_PAUSE is the microseconds between steps.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "scenario.hpp"

namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_file = 300'000;
constexpr std::size_t stripe = 50'000;

class Churn {
 public:
  explicit Churn(std::uint64_t seed) : random_(seed) {}

  /// One operation on the names below the folder, which is given by its whole path.
  void act(const std::string& folder);
  std::size_t below(std::size_t bound) { return random_() % bound; }
  std::string some_bytes(std::size_t most);
  void absorb(const std::string& bytes) { digest_ = digest_ * 31 + std::hash<std::string>()(bytes); }
  std::uint64_t digest() const { return digest_; }

 private:
  std::string some_directory(const std::string& folder) { return folder + "/d" + std::to_string(below(3)); }
  std::string some_path(const std::string& folder) {
    return (below(3) == 0 ? some_directory(folder) : folder) + "/f" + std::to_string(below(5));
  }
  void change_contents(int file);
  void change_through_library(const std::string& path);
  void change_names(const std::string& folder);

  std::mt19937_64 random_;
  std::uint64_t digest_ = 0;
  /// They stay open, whatever becomes of their names.
  std::array<int, 2> held_{-1, -1};
};

std::string Churn::some_bytes(std::size_t most) {
  std::string bytes(1 + below(below(4) == 0 ? most : 100), '\0');
  std::ranges::generate(bytes,
                        [this, next = random_() + digest_]() mutable { return 'a' + (next += 7) % 26; });
  return bytes;
}

void Churn::change_contents(int file) {
  std::string bytes = some_bytes(100'000);
  const auto offset = static_cast<off_t>(below(largest_file));
  iovec part{bytes.data(), bytes.size()};
  long result = 0;
  switch (below(8)) {
    case 0:
      result = ::pwrite(file, bytes.data(), bytes.size(), offset);
      break;
    case 1:
      result = ::lseek(file, offset, SEEK_SET) + ::writev(file, &part, 1);
      break;
    case 2:
      result = ::ftruncate(file, offset);
      break;
    case 3:
      result = ::fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, 70'000);
      break;
    case 4:
      if (const off_t size = ::lseek(file, 0, SEEK_END); size > 0) {
        auto* mapped = static_cast<char*>(::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
        ++mapped[offset % size];
        ::munmap(mapped, size);
      }
      break;
    case 5:
      result = ::syscall(SYS_pwrite64, file, bytes.data(), bytes.size(), offset);
      break;
    case 6:
      std::thread([&] { result = ::lseek(file, 0, SEEK_END) + ::write(file, bytes.data(), 1); }).join();
      break;
    default:
      bytes.resize(std::max<ssize_t>(::pread(file, bytes.data(), bytes.size(), offset / 2), 0));
      absorb(bytes);
  }
  absorb(std::to_string(result));
}

void Churn::change_through_library(const std::string& path) {
  const std::string bytes = some_bytes(20'000);
  std::error_code error;
  switch (below(12)) {
    case 0:
      std::ofstream(path) << bytes;
      break;
    case 1:
      std::ofstream(path + ".tmp") << bytes;
      fs::rename(path + ".tmp", path, error);
      break;
    case 2:
      fs::copy_file(path, path + ".copy", fs::copy_options::overwrite_existing, error);
      break;
    case 3:
      fs::resize_file(path, below(largest_file), error);
      break;
    case 4:
      fs::permissions(path, below(2) == 0 ? fs::perms{0600} : fs::perms{0664}, error);
      break;
    case 5:
      if (below(8) == 0) {
        absorb(std::to_string(std::system(("exec 2>&-; echo child >> '" + path + "'").c_str())));
      }
      break;
    case 6:
    case 7:
      absorb((std::ostringstream() << std::ifstream(path).rdbuf()).str());
      break;
    default:
      if (std::FILE* log = std::fopen(path.c_str(), "a")) {
        std::fputs(bytes.c_str(), log);
        std::fclose(log);
      }
  }
  absorb(error.message());
}

void Churn::change_names(const std::string& folder) {
  const std::string first = some_path(folder);
  const std::string second = some_path(folder);
  const std::string one = some_directory(folder);
  const std::string other = some_directory(folder);
  int result = 0;
  switch (below(12)) {
    case 0:
    case 1:
      result = ::rename(first.c_str(), second.c_str());
      break;
    case 2:
      result = ::renameat2(AT_FDCWD, first.c_str(), AT_FDCWD, second.c_str(), RENAME_EXCHANGE);
      break;
    case 3:
    case 4:
      result = ::unlink(first.c_str());
      break;
    case 5:
      // A copy of the directory need not keep hard links, so this one does not last.
      result = ::link(first.c_str(), second.c_str()) == 0 ? ::unlink(first.c_str()) : 1;
      break;
    case 6:
      result = ::symlink(("f" + std::to_string(below(5))).c_str(), first.c_str());
      break;
    case 7:
    case 8:
      result = ::mkdir(one.c_str(), 0750);
      break;
    case 9:
      result = ::rename(one.c_str(), other.c_str());
      break;
    case 10:
      result = ::renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE);
      break;
    default:
      result = static_cast<int>(fs::remove_all(one));
  }
  absorb(std::to_string(result));
}

void Churn::act(const std::string& folder) {
  const std::size_t kind = below(10);
  const bool is_own = !folder.ends_with("common");
  int& held = held_[below(held_.size())];
  if (kind < 3) {
    change_names(folder);
  } else if (kind < 6) {
    change_through_library(some_path(folder));
  } else if (kind < 8 && is_own && held >= 0) {
    change_contents(held);
  } else if (int file = ::open(some_path(folder).c_str(), O_RDWR | O_CREAT, 0644); file >= 0) {
    change_contents(file);
    ::close(is_own && below(4) == 0 ? std::exchange(held, file) : file);
  }
}

/// What the ranks write together. Each step gives a rank another stripe.
class SharedFiles {
 public:
  SharedFiles() : size_(stripe * scenario::world_size()) {
    MPI_File_open(MPI_COMM_WORLD, "striped", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &striped_);
    const int file = ::open("mapped", O_RDWR | O_CREAT, 0644);
    REQUIRE(::ftruncate(file, static_cast<off_t>(size_)) == 0);
    mapped_ = static_cast<char*>(::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    ::close(file);
    MPI_Barrier(MPI_COMM_WORLD);
  }

  void step(Churn& churn, int place) {
    const std::size_t start = place * stripe;
    std::string bytes = churn.some_bytes(stripe / 2);
    const auto offset = static_cast<MPI_Offset>(start + churn.below(stripe / 2));
    MPI_File_write_at(striped_, offset, bytes.data(), static_cast<int>(bytes.size()), MPI_CHAR,
                      MPI_STATUS_IGNORE);
    ++mapped_[start + churn.below(stripe)];
    if (place == 0) {
      const std::string line = std::to_string(churn.digest()) + '\n';
      REQUIRE(::write(log_, line.data(), line.size()) > 0);
    }
  }

  void close() { MPI_File_close(&striped_); }

 private:
  std::size_t size_;
  MPI_File striped_ = MPI_FILE_NULL;
  char* mapped_ = nullptr;
  int log_ = ::open("log", O_WRONLY | O_CREAT | O_APPEND, 0644);
};

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  REQUIRE(argc == 3);
  const int rank = scenario::world_rank();
  const char* pause = std::getenv("CHURN_PAUSE");
  const std::string own = fs::absolute("rank-" + std::to_string(rank));
  const std::string common = fs::absolute("common");
  ::mkdir(own.c_str(), 0755);
  ::mkdir(common.c_str(), 0755);
  Churn churn(std::stoull(argv[1]) * 1000 + rank);
  SharedFiles shared;
  for (int step = 0; step < std::stoi(argv[2]); ++step) {
    const int place = (rank + step) % scenario::world_size();
    churn.act(own);
    if (place == 0) {
      churn.act(common);
    }
    shared.step(churn, place);
    ::usleep(pause != nullptr ? std::stoi(pause) : 0);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  std::ofstream(own + "/digest") << churn.digest() << '\n';
  shared.close();
  MPI_Finalize();
}
