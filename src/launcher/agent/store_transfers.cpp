#include "launcher/agent/store_transfers.hpp"

#include <unistd.h>

#include "os/shared_memory.hpp"
#include "store/segment_mapping.hpp"

namespace ductile::launcher {
namespace {

constexpr Bytes part_size = 512 * kibibyte;
constexpr std::size_t parts_at_once = 8;

std::optional<std::string> read_ranges(const os::Descriptor& file, const StoreRead& request) {
  std::string bytes;
  for (const auto& [position, size] : request.ranges) {
    if (size > part_size - bytes.size()) {
      return std::nullopt;
    }
    bytes.resize(bytes.size() + size);
    if (::pread(file.get(), &bytes[bytes.size() - size], size, static_cast<off_t>(position)) !=
        static_cast<ssize_t>(size)) {
      return std::nullopt;
    }
  }
  // Leases are never reused, so a lease that the segment still has was valid throughout the read.
  const bool is_stale =
      request.lease &&
      !store::SegmentMapping(file, store::SegmentMapping::header_size).has_lease(*request.lease);
  return is_stale ? std::nullopt : std::optional(std::move(bytes));
}

}  // namespace

void StoreTransfers::copy(const control::Copy& order, std::function<void(bool)> done) {
  // The header is left out, since the copy sets its own lease.
  StoreRead whole{.segment = order.segment.segment};
  for (const auto& [position, size] : order.ranges) {
    const Bytes start = std::max(position, store::SegmentMapping::header_size);
    whole.ranges.emplace_back(start, position + size - start);
  }
  begin(order.from, whole,
        {files_.segment(whole.segment, order.segment.size), 0, order.segment.lease, std::move(done)});
}

void StoreTransfers::fetch(const control::Fetch& request,
                           std::function<void(PacketChannel::Enclosure)> done) {
  const control::Piece& piece = request.piece;
  const PacketChannel::Enclosure file = PacketChannel::share(os::create_memory_file("ductile-piece"));
  begin(request.source, {0, piece.segment, piece.lease, {{piece.position, piece.size}}},
        {file, piece.position, {}, [file, done = std::move(done)](bool has_worked) {
           done(has_worked ? file : nullptr);
         }});
}

void StoreTransfers::begin(HostId source, const StoreRead& whole, Download download) {
  const auto shared = std::make_shared<Download>(std::move(download));
  std::deque<Part>& parts = queues_[source].parts;
  const auto open_part = [&] {
    parts.push_back({{++serials_, whole.segment, whole.lease}, shared});
    return part_size;
  };
  Bytes room = open_part();
  for (auto [position, size] : whole.ranges) {
    while (size > 0) {
      room = room > 0 ? room : open_part();
      const Bytes taken = std::min(size, room);
      parts.back().request.ranges.emplace_back(position, taken);
      position += taken;
      size -= taken;
      room -= taken;
    }
  }
  parts.back().is_last = true;
  ask_for_more(source);
}

void StoreTransfers::ask_for_more(HostId source) {
  Queue& queue = queues_[source];
  while (queue.asked < std::min(queue.parts.size(), parts_at_once)) {
    send_(source, queue.parts[queue.asked++].request);
  }
}

void StoreTransfers::serve(HostId asker, const StoreRead& request) {
  const auto file = files_.segments().find(request.segment);
  send_(asker,
        StoreReadReply{request.serial,
                       file != files_.segments().end() ? read_ranges(*file->second, request) : std::nullopt});
}

void StoreTransfers::receive(HostId source, const StoreReadReply& reply) {
  Queue& queue = queues_[source];
  if (queue.asked == 0 || queue.parts.front().request.serial != reply.serial) {
    return;
  }
  const Part part = std::move(queue.parts.front());
  queue.parts.pop_front();
  --queue.asked;
  ask_for_more(source);
  finish(part, reply.bytes);
}

void StoreTransfers::finish(const Part& part, const std::optional<std::string>& bytes) const {
  Download& download = *part.download;
  // A copy may have been scrapped meanwhile, and its readers must go on seeing that.
  const auto held = files_.segments().find(part.request.segment);
  const bool is_wanted =
      !download.new_lease || (held != files_.segments().end() && held->second == download.file);
  download.has_worked = download.has_worked && bytes && is_wanted;
  if (download.has_worked && download.new_lease) {
    store::SegmentMapping(*download.file, store::SegmentMapping::header_size).begin(*download.new_lease);
  }
  Bytes used = 0;
  for (const auto& [position, size] : part.request.ranges) {
    download.has_worked =
        download.has_worked && size <= bytes->size() - used &&
        ::pwrite(download.file->get(), &(*bytes)[used], size,
                 static_cast<off_t>(position - download.origin)) == static_cast<ssize_t>(size);
    used += size;
  }
  if (part.is_last) {
    download.done(download.has_worked);
  }
}

void StoreTransfers::forget(HostId source) {
  for (const Part& part : std::exchange(queues_[source], {}).parts) {
    finish(part, std::nullopt);
  }
}

}  // namespace ductile::launcher
