// An image says which files its process needs, and how it uses them.

#include <sys/mman.h>
#include <sys/stat.h>

#include <fstream>
#include <map>

#include "image/subject.hpp"

namespace ductile::image {
namespace {

using NeededFiles = Subject;

std::map<std::string, RequiredFile> list_by_name(const ImageFile& image) {
  std::map<std::string, RequiredFile> files;
  for (const RequiredFile& file : image.files()) {
    files[std::filesystem::path(image.text(file.path)).filename()] = file;
  }
  return files;
}

TEST_F(NeededFiles, HaveTheirStrongestAccessSizeTimeAndInode) {
  const std::map<std::string, FileAccess> uses{{"read", FileAccess::read},     {"append", FileAccess::append},
                                               {"extend", FileAccess::extend}, {"write", FileAccess::write},
                                               {"both", FileAccess::extend},   {"mapped", FileAccess::write}};
  for (const auto& [name, access] : uses) {
    std::ofstream(path(name)) << "12345";
  }
  std::filesystem::create_directory(path("directory"));
  run([this] {
    const auto open = [this](const char* name, int flags) { return ::open(path(name).c_str(), flags); };
    REQUIRE(::chdir(path("directory").c_str()) == 0);
    REQUIRE(open("read", O_RDONLY) >= 0 && open("write", O_RDWR) >= 0);
    REQUIRE(::write(open("append", O_WRONLY | O_APPEND), "6", 1) == 1);
    REQUIRE(::lseek(open("extend", O_WRONLY), 0, SEEK_END) == 5);
    REQUIRE(::lseek(open("both", O_WRONLY), 0, SEEK_END) == 5 && open("both", O_RDONLY) >= 0);
    const int mapped = open("mapped", O_RDWR | O_APPEND);
    REQUIRE(::mmap(nullptr, page, PROT_WRITE, MAP_SHARED, mapped, 0) != MAP_FAILED);
    save();
  });
  const std::map<std::string, RequiredFile> files = list_by_name(last_image());
  for (const auto& [name, access] : uses) {
    struct stat status {};
    ASSERT_EQ(::stat(path(name).c_str(), &status), 0);
    const RequiredFile& file = files.at(name);
    EXPECT_EQ(file.access, access) << name;
    EXPECT_EQ(file.size, name == "append" ? 6U : 5U) << name;
    EXPECT_EQ(file.inode, status.st_ino) << name;
    EXPECT_EQ(file.modified, status.st_mtim.tv_sec * os::second + status.st_mtim.tv_nsec) << name;
  }
  EXPECT_EQ(files.at("directory").access, FileAccess::read);
  EXPECT_EQ(files.at("directory").modified, 0);
}

}  // namespace
}  // namespace ductile::image
