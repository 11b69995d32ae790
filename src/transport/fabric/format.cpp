#include "transport/fabric/format.hpp"

#include <sys/random.h>

#include <string_view>

#include "os/system_error.hpp"
#include "transport/channel/build_mark.hpp"

namespace ductile::transport::fabric {
namespace {

bool is_well_formed(const BatchHeader& prefix, Bytes following) {
  switch (prefix.type) {
    case FrameType::whole:
      return prefix.size <= max_payload && prefix.size <= following;
    case FrameType::bulk:
      return prefix.size > 0 && prefix.size <= max_bulk && following == 0;
    case FrameType::ack:
    case FrameType::ack_request:
      return prefix.size == 0;
  }
  return false;
}

}  // namespace

ConnectionKey ConnectionKey::random() {
  ConnectionKey key;
  os::check(os::retry_interrupted([&] { return ::getrandom(key.words.data(), sizeof key.words, 0); }),
            "make a random key");
  return key;
}

Build this_build() {
  Build build{};
  std::string_view(build_mark()).copy(build.data(), build.size());
  return build;
}

std::optional<BatchFrame> take_frame(std::span<const std::byte>& batch) {
  const auto prefix = read_record<BatchHeader>(batch);
  if (!prefix || !is_well_formed(*prefix, batch.size() - sizeof(BatchHeader))) {
    return std::nullopt;
  }
  const auto payload =
      batch.subspan(sizeof(BatchHeader), prefix->type == FrameType::whole ? prefix->size : 0);
  batch = batch.subspan(sizeof(BatchHeader) + payload.size());
  return BatchFrame{*prefix, payload};
}

}  // namespace ductile::transport::fabric
