#include "image/restore/image_file.hpp"

#include <cstring>
#include <fstream>
#include <random>

#include "image/capture/image_writer.hpp"
#include "image/checksum.hpp"
#include "image/restore/verification.hpp"
#include "image/subject.hpp"
#include "os/small_file.hpp"

namespace ductile::image {
namespace {

class Reading : public InFolder {
 protected:
  /// A small image with something in each table.
  std::string make_image() const {
    const os::Descriptor file(::creat(path("good").c_str(), 0600));
    SharedCheckpointState shared_state(os::create_memory_file("state"));
    CaptureContext context;
    const std::vector<std::byte> pages(2 * page, std::byte{1});
    EXPECT_TRUE(context.try_run([&] {
      ImageWriter writer(context, shared_state, file.get(), "good");
      const std::uint32_t object = writer.add_object({.inode = 1, .size = 8 * page}, "library");
      writer.add_region({.start = 16 * page, .size = 4 * page});
      writer.add_region(
          {.start = 32 * page, .size = page, .source = object, .backing = MemoryRegion::Backing::object});
      writer.add_region({.start = 48 * page,
                         .size = page,
                         .source = writer.add_file({}, "/"),
                         .backing = MemoryRegion::Backing::file});
      writer.add_description({.object = object}, "input", "");
      writer.stage(pages.data(), first_pages(2));
      writer.write_staged(address_space, 17 * page);
      writer.stage(pages.data(), first_pages(1));
      writer.write_staged(object, page);
      writer.finish();
    }));
    return *os::read_small_file(path("good"));
  }

  /// Does all that a restart does with an image, short of running it. It returns whether that went well.
  bool is_accepted(const std::string& bytes) const {
    // Rewriting a file would make the file system flush it.
    const os::Descriptor file = os::create_memory_file("mutant");
    EXPECT_EQ(::write(file.get(), bytes.data(), bytes.size()), static_cast<ssize_t>(bytes.size()));
    return !error_of([&] {
      const std::array images{ImageFile(path_for_others(file))};
      verify_pages(images);
      plan_restoration(images[0], RestoredObjects(images), 0, "");
    });
  }
};

/// Gives the tables a true checksum again, so that the checks behind that one are reached.
void reseal(std::string& bytes) {
  ImageHeader header;
  std::memcpy(&header, bytes.data(), sizeof header);
  std::memset(&bytes[offsetof(ImageHeader, checksum)], 0, sizeof header.checksum);
  std::span<const std::byte> rest = std::as_bytes(std::span(bytes));
  std::uint64_t sum = checksum(rest.first(page));
  rest = rest.subspan(std::min(rest.size(), (header.page_count + 1) * page));
  for (const Bytes size :
       {header.region_count * sizeof(MemoryRegion), header.object_count * sizeof(MemoryObject),
        header.file_count * sizeof(RequiredFile), header.block_count * sizeof(PageBlock),
        Bytes{header.text_size}, header.description_count * sizeof(FileDescription)}) {
    sum = checksum(rest.first(std::min(size, rest.size())), sum);
    rest = rest.subspan(std::min(size, rest.size()));
  }
  std::memcpy(&bytes[offsetof(ImageHeader, checksum)], &sum, sizeof sum);
}

TEST_F(Reading, NoticesAnyChangedOrMissingByte) {
  const std::string good = make_image();
  EXPECT_TRUE(is_accepted(good));
  EXPECT_FALSE(is_accepted(good + '\0'));
  for (Bytes at = 0; at < good.size(); at += at < sizeof(ImageHeader) || at >= 4 * page ? 1 : 509) {
    std::string changed = good;
    changed[at] ^= 0x10;
    EXPECT_FALSE(is_accepted(changed)) << at;
    EXPECT_FALSE(is_accepted(good.substr(0, at))) << at;
  }
}

TEST_F(Reading, SurvivesAnyTablesWhoseChecksumIsTrue) {
  const std::string good = make_image();
  const char* wanted = std::getenv("DUCTILE_FUZZ_ROUNDS");
  const int rounds = wanted != nullptr ? std::stoi(wanted) : 1000;
  int accepted = 0;
  for (int seed = 0; seed < rounds; ++seed) {
    std::mt19937_64 random(seed);
    std::string bytes = good;
    for (auto changes = 1 + random() % 3; changes > 0; --changes) {
      const Bytes at = random() % 5 == 0 ? random() % sizeof(ImageHeader)
                                         : 4 * page + random() % (good.size() - 4 * page - 8);
      const std::array<std::uint64_t, 5> values{0, ~0ULL, 1ULL << random() % 64, -page, random()};
      std::memcpy(&bytes[at / 4 * 4], &values[random() % values.size()], Bytes{1} << random() % 4);
    }
    reseal(bytes);
    accepted += is_accepted(bytes) ? 1 : 0;
  }
  EXPECT_GT(accepted, rounds / 10);
  EXPECT_LT(accepted, rounds - rounds / 10);
}

TEST(Fit, NamesTheProcessorOrTheKernel) {
  const MachineInfo saved = describe_this_machine();
  const auto complaint = [&](const std::function<void(MachineInfo&)>& change) {
    MachineInfo here = saved;
    change(here);
    const auto error = error_of([&] { check_machine(saved, here); });
    return std::string(error ? error->what() : "fits");
  };
  EXPECT_EQ(complaint([](MachineInfo& here) { here.processor.features.fill(~0U); }), "fits");
  EXPECT_TRUE(complaint([](MachineInfo& here) {
                here.processor.features[0] &= ~1U;
              }).starts_with("it needs a CPU with SSE3"));
  EXPECT_TRUE(
      complaint([](MachineInfo& here) { here.processor.state_size += 64; }).starts_with("it needs a CPU"));
  EXPECT_TRUE(complaint([](MachineInfo& here) { ++here.vdso_checksum; }).starts_with("it needs the vDSO"));
  EXPECT_TRUE(complaint([](MachineInfo& here) {
                here.kernel_mappings[0].size += page;
              }).starts_with("it needs the vDSO"));
}

TEST(Claims, GoToOneOfThoseWhoShareTheState) {
  const os::Descriptor file = os::create_memory_file("state");
  SharedCheckpointState first(file);
  SharedCheckpointState second(file);
  EXPECT_TRUE(first.claim({.inode = 1}, 0, page));
  EXPECT_FALSE(second.claim({.inode = 1}, 0, page));
  EXPECT_TRUE(second.claim({.inode = 1}, 0, 2 * page));
  EXPECT_TRUE(second.claim({.inode = 2}, 0, page));
}

}  // namespace
}  // namespace ductile::image
