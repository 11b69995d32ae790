#include "image/restore/objects.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"
#include "image/restore/shared_memory_names.hpp"
#include "os/shared_memory.hpp"
#include "os/system_error.hpp"

namespace ductile::image {
namespace {

os::Descriptor create_nameless_file(const MemoryObject& object, const std::string& name) {
  const std::string directory = name.substr(0, name.rfind('/'));
  if ((object.traits & MemoryObject::is_on_disk) != 0 && directory.starts_with('/')) {
    std::string path = directory + "/ductile-XXXXXX";
    os::Descriptor file(::mkostemp(path.data(), O_CLOEXEC));
    // Another host may lack the scratch directory, and memory serves as well.
    if (file) {
      ::unlink(path.c_str());
      return file;
    }
  }
  constexpr std::size_t longest_label = 200;
  return os::create_memory_file(name.c_str() + name.size() - std::min(name.size(), longest_label));
}

void write_fully(const os::Descriptor& file, std::uint64_t offset, std::span<const std::byte> bytes,
                 const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t size = ::pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (size < 0) {
      os::fail_with_errno(fmt::format("bring back '{}'", name));
    }
    bytes = bytes.subspan(size);
    offset += size;
  }
}

}  // namespace

RestoredObjects::RestoredObjects(std::span<const ImageFile> images,
                                 std::optional<std::vector<MemoryObject>> wanted) {
  for (const ImageFile& image : images) {
    for (const MemoryObject& object : image.objects()) {
      RestoredObject& restored =
          files_.try_emplace(key_of(object), RestoredObject{object, image.text(object.name)}).first->second;
      merge(restored.object, object);
      if (object.has(MemoryObject::is_named)) {
        restored.name = image.text(object.name);
      }
    }
  }
  if (wanted) {
    std::map<Key, RestoredObject> all = std::exchange(files_, {});
    for (const MemoryObject& object : *wanted) {
      files_.insert(all.extract(key_of(object)));
    }
  }
  for (auto& [key, restored] : files_) {
    restored.file = restored.object.has(MemoryObject::is_named)
                        ? create_shared_memory_for(restored.name)
                        : create_nameless_file(restored.object, restored.name);
  }
  for (const ImageFile& image : images) {
    fill_from(image);
  }
  for (auto& [key, restored] : files_) {
    os::check(::ftruncate(restored.file.get(), static_cast<off_t>(restored.object.size)),
              fmt::format("bring back '{}'", restored.name));
    if (restored.object.has(MemoryObject::is_named)) {
      restored.file = name_shared_memory(restored.file, restored.object, restored.name);
    }
  }
}

void RestoredObjects::fill_from(const ImageFile& image) {
  const os::Descriptor source = image.open();
  std::vector<std::byte> buffer(block_span);
  for (std::size_t index = 0; index < image.blocks().size(); ++index) {
    const PageBlock& block = image.blocks()[index];
    if (block.owner == address_space || !files_.contains(key_of(image.objects()[block.owner]))) {
      continue;
    }
    const RestoredObject& target = files_.at(key_of(image.objects()[block.owner]));
    image.read_block(source, index, buffer.data());
    const std::byte* next = buffer.data();
    for_each_run(block, [&](std::uint64_t distance, std::uint64_t size) {
      write_fully(target.file, block.start + distance, {next, size}, target.name);
      next += size;
    });
  }
}

}  // namespace ductile::image
