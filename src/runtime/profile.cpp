#include "runtime/profile.hpp"

#include <bit>

namespace ductile::runtime {
namespace {

/// A rank with many peers sums over neighbours, so that a job's profile grows no faster than its ranks.
std::vector<control::SentBytes> summarize(const std::map<std::uint32_t, Bytes>& sent) {
  constexpr std::uint32_t most_entries = 128;
  const std::uint32_t end = sent.empty() ? 0 : sent.rbegin()->first + 1;
  const std::uint32_t width = sent.size() > most_entries ? (end + most_entries - 1) / most_entries : 1;
  std::vector<control::SentBytes> entries;
  for (const auto& [rank, bytes] : sent) {
    if (const std::uint32_t first = rank - rank % width;
        entries.empty() || entries.back().first_rank != first) {
      entries.push_back({first, std::min(width, end - first)});
    }
    entries.back().bytes += bytes;
  }
  return entries;
}

}  // namespace

void Profile::add(int function, const Message& message) {
  functions_[function].bytes += message.size;
  ++sizes_[std::bit_width(message.size)];
  if (message.rank) {
    sent_[*message.rank] += message.size;
  }
}

void Profile::count_message(int function, const Message& message) {
  const std::lock_guard lock(mutex_);
  add(function, message);
}

void Profile::remember_request(std::uint64_t request, const Message& message) {
  const std::lock_guard lock(mutex_);
  requests_[request] = message;
}

void Profile::forget_request(std::uint64_t request) {
  const std::lock_guard lock(mutex_);
  requests_.erase(request);
}

void Profile::count_start(int function, std::uint64_t request) {
  const std::lock_guard lock(mutex_);
  if (const auto found = requests_.find(request); found != requests_.end()) {
    add(function, found->second);
  }
}

control::RankProfile Profile::describe() const {
  const std::lock_guard lock(mutex_);
  control::RankProfile profile{os::now() - started_, {}, {sizes_.begin(), sizes_.end()}, summarize(sent_)};
  for (std::size_t index = 0; index < functions_.size(); ++index) {
    if (const Totals& totals = functions_[index]; totals.calls > 0) {
      profile.calls.push_back({names_[index], totals.calls, totals.time, totals.bytes});
    }
  }
  while (!profile.sizes.empty() && profile.sizes.back() == 0) {
    profile.sizes.pop_back();
  }
  return profile;
}

}  // namespace ductile::runtime
