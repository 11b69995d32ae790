#include "runtime/store_client.hpp"

#include <algorithm>

#include <cstring>
#include "base/error_of.hpp"
#include "runtime/process.hpp"

namespace ductile::runtime {

void StoreClient::put(const std::string& name, std::uint64_t offset, std::span<const std::byte> bytes) {
  const std::lock_guard lock(mutex_);
  if (bytes.empty()) {
    drafts_[name];
    return;
  }
  const auto draft = drafts_.find(name);
  const auto earlier = draft != drafts_.end() ? draft->second.place_of(offset, bytes.size()) : std::nullopt;
  control::Piece piece = earlier ? *earlier : make_room(bytes.size());
  piece.offset = offset;
  open(piece.segment)->write(piece, bytes.data());
  if (!earlier) {
    drafts_[name].add(piece);
  }
}

control::Piece StoreClient::make_room(Bytes size) {
  constexpr Bytes small_limit = 64 * kibibyte;
  store::SegmentAllocator& allocator = size < small_limit ? small_ : large_;
  if (const auto piece = allocator.try_allocate(size)) {
    return *piece;
  }
  unmap_destroyed();
  ControllerQuery query(process_, process_.endpoints().main(),
                        {.question = control::Borrow{allocator.size_to_borrow(size)}});
  const auto& file = query.wait().reply<control::SegmentFile>();
  allocator.add(file);
  try {
    map(query).begin(file.lease);
  } catch (const Error&) {
    // Nothing may be put in a segment that does not show its lease.
    allocator.try_allocate(file.size - store::SegmentMapping::header_size);
    throw;
  }
  return *allocator.try_allocate(size);
}

void StoreClient::commit(messaging::Endpoint& endpoint, control::Party party) {
  const auto error = error_of([&] {
    ControllerQuery(process_, endpoint, {.question = take_puts(), .party = std::move(party)}).wait().reply();
  });
  const std::lock_guard lock(mutex_);
  --commits_under_way_;
  if (error) {
    throw Error(*error);
  }
}

control::Commit StoreClient::take_puts() {
  const std::lock_guard lock(mutex_);
  control::Commit commit{.returned = large_.give_up_all()};
  // Another thread's commit may still have pieces in the full segments of small puts.
  if (commits_under_way_++ == 0) {
    std::ranges::copy(small_.give_up_full(), std::back_inserter(commit.returned));
  }
  for (const auto& [name, draft] : std::exchange(drafts_, {})) {
    commit.drafts.emplace_back(name, draft.pieces());
  }
  return commit;
}

bool StoreClient::get(const std::string& name, std::uint64_t offset, std::span<std::byte> room) {
  while (true) {
    const control::Location location = locate(name, offset, room.size());
    bool is_whole = true;
    for (std::size_t index = 0; is_whole && index < location.pieces.size(); ++index) {
      const control::Piece& piece = location.pieces[index];
      const std::optional<HostId> source = location.sources.at(index);
      std::byte* to = &room[piece.offset - offset];
      is_whole = source ? try_fetch(piece, *source, to) : try_read(piece, to);
    }
    if (is_whole) {
      return location.size.has_value();
    }
  }
}

bool StoreClient::try_read(const control::Piece& piece, std::byte* to) {
  const std::lock_guard lock(mutex_);
  const store::SegmentMapping* segment = open(piece.segment);
  return segment != nullptr && segment->try_read(piece, to);
}

bool StoreClient::try_fetch(const control::Piece& piece, HostId source, std::byte* to) {
  // The bytes of a step are in memory twice, so a large piece is fetched in several.
  constexpr Bytes step = 32 * mebibyte;
  for (Bytes done = 0; done < piece.size; done += step) {
    const control::Piece part = piece.between(piece.offset + done, piece.offset + done + step);
    ControllerQuery query(process_, process_.endpoints().main(), {.question = control::Fetch{part, source}});
    if (!std::holds_alternative<control::Fetched>(query.wait().reply())) {
      return false;
    }
    std::memcpy(to + done, os::Mapping(query.take_enclosed(), 0, part.size).data(), part.size);
  }
  return true;
}

std::optional<std::uint64_t> StoreClient::size_of(const std::string& name) {
  return locate(name, 0, 0).size;
}

control::Location StoreClient::locate(const std::string& name, std::uint64_t offset, Bytes size) {
  ControllerQuery query(process_, process_.endpoints().main(),
                        {.question = control::Locate{name, offset, size}});
  return std::move(query.wait().reply<control::Location>());
}

store::SegmentMapping* StoreClient::open(control::SegmentId segment) {
  if (has_restarted_.exchange(false)) {
    mapped_.clear();
  }
  // A segment that was destroyed on this host may have been copied here again.
  if (const auto found = mapped_.find(segment); found != mapped_.end() && !found->second.is_destroyed()) {
    return &found->second;
  }
  unmap_destroyed();
  ControllerQuery query(process_, process_.endpoints().main(), {.question = control::OpenSegment{segment}});
  return std::holds_alternative<control::SegmentFile>(query.wait().reply()) ? &map(query) : nullptr;
}

store::SegmentMapping& StoreClient::map(ControllerQuery& answered) {
  const auto& file = answered.reply<control::SegmentFile>();
  return mapped_.try_emplace(file.segment, answered.take_enclosed(), file.size).first->second;
}

void StoreClient::unmap_destroyed() {
  std::erase_if(mapped_, [](const auto& entry) { return entry.second.is_destroyed(); });
}

void StoreClient::reset() {
  const std::lock_guard lock(mutex_);
  drafts_.clear();
  small_ = {};
  large_ = {};
}

}  // namespace ductile::runtime
