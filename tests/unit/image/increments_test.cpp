// A checkpoint writes what has changed since the one before, and holds everything all the same.

#include <sys/mman.h>

#include <cstring>
#include <random>

#include "image/subject.hpp"

namespace ductile::image {
namespace {

class Increments : public Subject {
 protected:
  static constexpr std::uint64_t page_count = 4096;

  static std::span<std::uint64_t> map_words() {
    void* memory =
        ::mmap(nullptr, page_count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    const std::span words(static_cast<std::uint64_t*>(memory), page_count * page / 8);
    std::ranges::generate(words, std::mt19937_64());
    return words;
  }

  static std::size_t hash(std::span<const std::uint64_t> words) {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(words.data()), words.size_bytes()});
  }

  Bytes size_of_packs(std::uint32_t checkpoint) const {
    Bytes size = 0;
    for (const auto& entry : std::filesystem::directory_iterator(folder_of(checkpoint))) {
      size += entry.path().filename().string().starts_with("pages-") ? entry.file_size() : 0;
    }
    return size;
  }
};

TEST_F(Increments, WriteLittleWhenLittleHasChanged) {
  run([this] {
    const std::span words = map_words();
    for (std::uint64_t round = 0; round < 6; ++round) {
      ++words[round * 100'000];
      const std::size_t expected = hash(words);
      round % 3 == 2 ? restart() : save();
      REQUIRE(hash(words) == expected);
    }
  });
  EXPECT_GT(pages_written_by(1), page_count);
  for (std::uint32_t checkpoint = 2; checkpoint <= 6; ++checkpoint) {
    EXPECT_LT(pages_written_by(checkpoint), page_count / 10) << checkpoint;
  }
}

TEST_F(Increments, SeeEveryWayInWhichMemoryChanges) {
  std::ofstream(path("input")) << std::string(16 * page, 'i');
  run([this] {
    std::span words = map_words();
    std::mt19937_64 random;
    for (int round = 0; round < 48; ++round) {
      std::uint64_t* start = &words[random() % (page_count / 16 - 1) * 16 * page / 8];
      switch (round % 6) {
        case 0:
          start[random() % 8192] = random();
          break;
        case 1:
          REQUIRE(::read(os::Descriptor(::open(path("input").c_str(), O_RDONLY)).get(), start, 3 * page) > 0);
          break;
        case 2:
          REQUIRE(::madvise(start, 16 * page, MADV_DONTNEED) == 0);
          break;
        case 3:
          REQUIRE(::mmap(start, 16 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                         -1, 0) == start);
          start[600] = random();
          break;
        case 4: {
          // Other pages take the place of those that the last checkpoint saw.
          const std::span other = map_words();
          std::ranges::reverse(other);
          save();
          REQUIRE(::mremap(other.data(), other.size_bytes(), other.size_bytes(),
                           MREMAP_MAYMOVE | MREMAP_FIXED, words.data()) == words.data());
          break;
        }
        default:
          REQUIRE(::pwrite(os::Descriptor(::open("/proc/self/mem", O_RDWR)).get(), &round, sizeof round,
                           reinterpret_cast<off_t>(start)) > 0);
      }
      const std::size_t expected = hash(words);
      round % 7 == 6 ? restart() : save();
      REQUIRE(hash(words) == expected);
    }
  });
}

TEST_F(Increments, NeedNoEarlierFolderAndStayBounded) {
  when_stored = [this](std::uint32_t checkpoint) {
    std::filesystem::remove_all(folder_of(checkpoint - 1));
    EXPECT_LT(size_of_packs(checkpoint), 5 * last_image().header().page_count * page / 2) << checkpoint;
    EXPECT_LE(last_image().packs().size(), PreviousPages::most_packs + 1);
  };
  run([this] {
    const std::span words = map_words();
    std::mt19937_64 random;
    for (int round = 0; round < 150; ++round) {
      for (int change = 0; change < 100; ++change) {
        ++words[random() % words.size()];
      }
      save();
    }
    const std::size_t expected = hash(words);
    restart();
    REQUIRE(hash(words) == expected);
  });
}

TEST_F(Increments, GoThroughASmallStagingFile) {
  most_pages_ahead = 0;
  run([this] {
    const std::span words = map_words();
    const std::size_t expected = hash(words);
    restart();
    REQUIRE(hash(words) == expected);
  });
}

TEST_F(Increments, OutgrowTheMemoryThatWasReservedForThem) {
  reserved_for_staging = 7 * mebibyte;
  run([this] {
    const std::span words = map_words();
    const std::size_t expected = hash(words);
    restart();
    REQUIRE(hash(words) == expected);
  });
}

TEST_F(Increments, DoNotBuildOnADamagedPack) {
  when_stored = [this](std::uint32_t checkpoint) {
    if (checkpoint == 2) {
      // The clock of the file system must have ticked.
      ::usleep(30'000);
      const ImageFile image = last_image();
      const Pack largest = std::ranges::max(image.packs(), {}, &Pack::page_count);
      std::fstream(image.path_of(largest)).seekp(static_cast<std::streamoff>(largest.page_count / 2 * page))
          << "damage";
      for (const std::uint32_t sharer : {1, 2}) {
        const auto error =
            error_of([&] { verify_pages(std::array{ImageFile(folder_of(sharer) + "/image")}); });
        ASSERT_TRUE(error);
        EXPECT_NE(std::string(error->what()).find(name_of(largest)), std::string::npos) << error->what();
      }
    }
  };
  run([this] {
    const std::span words = map_words();
    const std::size_t expected = hash(words);
    save();
    save();
    restart();
    REQUIRE(hash(words) == expected);
  });
}

}  // namespace
}  // namespace ductile::image
