#include "undo/log/log_file.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/error_of.hpp"
#include "image/checksum.hpp"

namespace ductile::undo {
namespace {

namespace fs = std::filesystem;

/// A log with a batch that is durable, and one that a crash may have caught.
class LogFile : public testing::Test {
 protected:
  LogFile() {
    LogWriter writer(path, {.host = "node"});
    add_batch(writer, 7);
    durable_size = fs::file_size(path);
    const std::string durable = contents();
    add_batch(writer, 9);
    whole = durable + contents().substr(durable_size);
  }
  ~LogFile() override { fs::remove(path); }

  static void add_batch(LogWriter& writer, std::uint64_t number) {
    const std::vector<std::byte> bytes(40, std::byte{1});
    writer.add(FileRecord{.found = {.path = "/run/data"}});
    writer.add(RangeRecord{.range = {0, bytes.size()}, .checksum = image::checksum(bytes)}, bytes);
    writer.add(SequenceNumber{number});
    writer.sync();
  }

  std::string contents() const {
    std::ifstream file(path);
    return {std::istreambuf_iterator(file), {}};
  }

  /// The sequence number of each entry that counts in a log with these bytes.
  std::vector<std::uint64_t> sequence_numbers_in(const std::string& bytes) const {
    std::ofstream(path) << bytes;
    std::vector<std::uint64_t> numbers;
    for (const Log::Entry& entry : Log::read(path).entries) {
      numbers.push_back(entry.sequence_number);
    }
    return numbers;
  }

  const std::string path = fmt::format("{}ductile-undo-{}.log", testing::TempDir(), ::getpid());
  std::size_t durable_size = 0;
  std::string whole;
};

TEST_F(LogFile, ABatchCountsOnlyOnceAllOfItIsThere) {
  EXPECT_EQ(sequence_numbers_in(whole), (std::vector<std::uint64_t>{7, 7, 9, 9}));
  for (std::size_t size = durable_size; size < whole.size(); ++size) {
    ASSERT_EQ(sequence_numbers_in(whole.substr(0, size)), (std::vector<std::uint64_t>{7, 7})) << size;
  }
}

TEST_F(LogFile, AnyDamageToItsDurableRecordsIsRefused) {
  constexpr std::size_t header_size = 16;
  for (std::size_t position = header_size; position < durable_size; ++position) {
    std::string damaged = whole;
    damaged[position] ^= 4;
    ASSERT_TRUE(error_of([&] { sequence_numbers_in(damaged); })) << position;
    ASSERT_TRUE(error_of([&] { sequence_numbers_in(whole.substr(0, position)); })) << position;
  }
}

TEST_F(LogFile, ALaterFormatIsRefusedByName) {
  fs::remove(path);
  LogWriter(path, {.version = log_version + 1}).sync();
  const auto error = error_of([&] { Log::read(path); });
  EXPECT_NE(std::string(error ? error->what() : "").find("a later release"), std::string::npos);
}

}  // namespace
}  // namespace ductile::undo
