#include "launcher/checkpoint/manifest.hpp"

#include <algorithm>
#include <cstring>

#include "base/wire.hpp"
#include "image/checksum.hpp"
#include "launcher/checkpoint/legacy/manifest_1.hpp"
#include "undo/log/file_access.hpp"

namespace ductile::launcher {
namespace {

constexpr std::string_view manifest_magic = "DUCTMAN\n";

}  // namespace

std::int64_t Manifest::examine_image_time(const std::string& folder) const {
  const auto image = images.empty() ? std::nullopt : undo::examine(folder + '/' + images.front().file_name());
  return image ? image->stamp.modified : 0;
}

std::uint32_t Manifest::count_ranks() const {
  return static_cast<std::uint32_t>(std::ranges::count_if(
      images, [](const SavedImage& image) { return image.process && image.place.member == 0; }));
}

std::string encode_manifest(const Manifest& manifest) {
  wire::Writer writer;
  writer(manifest_version, manifest);
  const std::vector<std::byte> body = writer.take();
  const std::uint64_t sum = image::checksum(body);
  std::string bytes(manifest_magic);
  bytes.append(reinterpret_cast<const char*>(&sum), sizeof sum);
  return bytes.append(reinterpret_cast<const char*>(body.data()), body.size());
}

Manifest decode_manifest(const std::string& bytes, const std::string& path) {
  std::uint64_t sum = 0;
  if (!bytes.starts_with(manifest_magic) || bytes.size() < manifest_magic.size() + sizeof sum) {
    fail(ErrorClass::other, "'{}' is damaged: it does not start as a manifest does", path);
  }
  std::memcpy(&sum, &bytes[manifest_magic.size()], sizeof sum);
  const auto body = std::as_bytes(std::span(bytes)).subspan(manifest_magic.size() + sizeof sum);
  if (image::checksum(body) != sum) {
    fail(ErrorClass::other, "'{}' is damaged: it does not match its checksum", path);
  }
  wire::Reader reader(body);
  std::uint32_t version = 0;
  reader(version);
  Manifest manifest;
  if (version == 1) {
    auto [controller, alarms] = legacy::read_manifest_1(reader, manifest);
    manifest.controller = wire::encode(Snapshot{std::move(controller), std::move(alarms)});
    return manifest;
  }
  if (version != manifest_version) {
    throw LaterRelease(
        ErrorClass::other,
        fmt::format("'{}' has format {}, and needs a later release of Ductile", path, version));
  }
  reader(manifest);
  reader.expect_end();
  return manifest;
}

}  // namespace ductile::launcher
