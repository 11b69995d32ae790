#include "image/restore/image_file.hpp"

#include <cstring>
#include <fstream>
#include <random>

#include "image/checksum.hpp"
#include "image/subject.hpp"
#include "os/small_file.hpp"

namespace ductile::image {
namespace {

class Reading : public InFolder {
 protected:
  /// A small image with something in each table.
  Reading() {
    const std::vector<std::byte> bytes(page, std::byte{1});
    constexpr std::string_view names{"library\0/\0", 10};
    tables.header.machine = this_machine();
    tables.text.assign(names.begin(), names.end());
    tables.objects = {{.inode = 1, .size = 8 * page}};
    tables.files = {{.path = TextOffset{8}, .locks = TextOffset{9}}};
    tables.regions = {{.start = 16 * page, .size = 4 * page},
                      {.start = 32 * page, .size = page, .backing = MemoryRegion::Backing::object},
                      {.start = 48 * page, .size = page, .backing = MemoryRegion::Backing::file}};
    tables.descriptions = {{.object = 0}};
    tables.blocks = {{.start = 17 * page, .pages = {{0b11}}}, {.start = page, .owner = 0, .pages = {{0b1}}}};
    tables.packs = {{.id = 7, .page_count = 3}};
    for (std::uint32_t place = 0; place < 3; ++place) {
      page_table.push_back({.checksum = checksum_of_page(bytes.data()), .place = place});
    }
    std::ofstream(pack_path) << std::string(3 * page, 1);
  }

  std::string encode() {
    std::vector<std::byte> bytes = encode_image(tables, page_table);
    std::ranges::copy(std::as_bytes(std::span(page_table)), std::back_inserter(bytes));
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  /// Does all that a restart does with an image, short of running it. It returns whether that went well.
  bool is_accepted(const std::string& bytes) const {
    // Rewriting a file would make the file system flush it.
    std::filesystem::remove(path("image"));
    std::ofstream(path("image")) << bytes;
    return !error_of([&] {
      const std::array images{ImageFile(path("image"))};
      verify_pages(images);
      const TreePlan plan(std::array{RestoredProcess{images.data()}}, RestoredObjects(images), {});
    });
  }

  Tables tables;
  std::vector<StoredPage> page_table;
  std::string pack_path = path(name_of(Pack{.id = 7}));
};

TEST_F(Reading, NoticesAnyChangedOrMissingByte) {
  const std::string good = encode();
  EXPECT_TRUE(is_accepted(good));
  EXPECT_FALSE(is_accepted(good + '\0'));
  for (Bytes at = 0; at < good.size(); at += at < sizeof(ImageHeader) || at >= page - 509 ? 1 : 509) {
    std::string changed = good;
    changed[at] ^= 0x10;
    EXPECT_FALSE(is_accepted(changed)) << at;
    EXPECT_FALSE(is_accepted(good.substr(0, at))) << at;
  }
}

TEST_F(Reading, NoticesDamageToAnyPage) {
  const std::string good = encode();
  for (Bytes at = 0; at < 3 * page; at += 509) {
    std::string pages(3 * page, 1);
    pages[at] = 3;
    for (const std::string& damaged : {pages, pages.substr(0, at)}) {
      std::filesystem::remove(pack_path);
      std::ofstream(pack_path) << damaged;
      EXPECT_FALSE(is_accepted(good)) << at;
    }
  }
}

TEST_F(Reading, SurvivesAnyTablesWhoseChecksumIsTrue) {
  const Tables good = tables;
  const char* wanted = std::getenv("DUCTILE_FUZZ_ROUNDS");
  const int rounds = wanted != nullptr ? std::stoi(wanted) : 1000;
  int accepted = 0;
  for (int seed = 0; seed < rounds; ++seed) {
    std::mt19937_64 random(seed);
    tables = good;
    std::vector<std::span<std::byte>> parts{std::as_writable_bytes(std::span(&tables.header, 1))};
    tables.for_each_table([&](auto& table, std::uint32_t /*length*/) {
      if (!table.empty()) {
        parts.push_back(std::as_writable_bytes(std::span(table)));
      }
    });
    for (auto changes = 1 + random() % 3; changes > 0; --changes) {
      const std::span<std::byte> part = parts[random() % parts.size()];
      const std::array<std::uint64_t, 5> values{0, ~0ULL, 1ULL << random() % 64, -page, random()};
      std::memcpy(&part[random() % (part.size() - 7) / 4 * 4], &values[random() % values.size()],
                  Bytes{1} << random() % 4);
    }
    accepted += is_accepted(encode()) ? 1 : 0;
  }
  EXPECT_GT(accepted, rounds / 10);
  EXPECT_LT(accepted, rounds - rounds / 10);
}

class Fit : public testing::Test {
 protected:
  std::string complaint(const std::function<void(MachineInfo&)>& change) const {
    MachineInfo here = saved.machine;
    change(here);
    const auto error = error_of([&] { check_machine(saved, here); });
    return error ? error->what() : "fits";
  }

  ImageHeader saved{.machine = this_machine()};
};

TEST_F(Fit, NeedsTheProcessorsFeatures) {
  EXPECT_EQ(complaint([](MachineInfo& /*here*/) {}), "fits");
  EXPECT_TRUE(
      complaint([](MachineInfo& here) { here.processor.features = {}; }).starts_with("it needs a CPU"));
  EXPECT_TRUE(complaint([](MachineInfo& here) {
                ++here.processor.architecture;
              }).starts_with("it needs a CPU with the same architecture"));
}

#if defined(__x86_64__)
TEST_F(Fit, TakesMoreRegistersUnlessTheImageIsOfTheFirstFormat) {
  const auto add_registers = [](MachineInfo& here) {
    here.processor.features.fill(~0U);
    here.processor.state_size += 64;
  };
  EXPECT_TRUE(complaint(add_registers).starts_with("it needs a CPU"));
  saved.takes_more_registers = 1;
  EXPECT_EQ(complaint(add_registers), "fits");
  EXPECT_TRUE(complaint([](MachineInfo& here) {
                here.processor.features[0] &= ~1U;
              }).starts_with("it needs a CPU with SSE3"));
}
#endif

TEST_F(Fit, TakesAnotherKernelIfTheImageHasItsVdso) {
  const auto change_code = [](MachineInfo& here) { ++here.vdso_checksum; };
  const auto change_data = [](MachineInfo& here) { here.kernel_mappings[0].size += page; };
  EXPECT_TRUE(complaint(change_code).starts_with("it needs the vDSO"));
  EXPECT_TRUE(complaint(change_data).starts_with("it needs the vDSO"));
  saved.vdso_size = page;
  EXPECT_EQ(complaint(change_code), "fits");
  EXPECT_EQ(complaint(change_data), "fits");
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
