#include "runtime/profile.hpp"

#include <bit>

namespace ductile::runtime {
namespace {

/// A rank with many peers adds up ranges of consecutive ranks, so that a job's profile grows no faster than
/// its ranks.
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

os::Nanoseconds Profile::begin_call(int function) {
  const os::Nanoseconds now = os::now();
  if (std::this_thread::get_id() == main_thread_) {
    main_call_began_.store(now, std::memory_order_relaxed);
    main_call_.store(function, std::memory_order_release);
  }
  return now;
}

void Profile::end_call(int function, os::Nanoseconds began) {
  const os::Nanoseconds time = os::now() - began;
  if (std::this_thread::get_id() == main_thread_) {
    main_call_.store(-1, std::memory_order_relaxed);
    main_time_.store(main_time_.load(std::memory_order_relaxed) + time, std::memory_order_relaxed);
  }
  functions_[function].calls.fetch_add(1, std::memory_order_relaxed);
  functions_[function].time.fetch_add(time, std::memory_order_relaxed);
}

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
  const int open_call = main_call_;
  const os::Nanoseconds open_time = open_call >= 0 ? os::now() - main_call_began_ : 0;
  const os::Nanoseconds lifetime = os::now() - started_;
  control::RankProfile profile{lifetime,
                               std::min(main_time_ + open_time, lifetime),
                               {},
                               {sizes_.begin(), sizes_.end()},
                               summarize(sent_)};
  for (int index = 0; const Totals& totals : functions_) {
    const bool is_open = index == open_call;
    if (totals.calls > 0 || is_open) {
      profile.calls.push_back({names_[index], totals.calls + (is_open ? 1 : 0),
                               totals.time + (is_open ? open_time : 0), totals.bytes});
    }
    ++index;
  }
  while (!profile.sizes.empty() && profile.sizes.back() == 0) {
    profile.sizes.pop_back();
  }
  return profile;
}

}  // namespace ductile::runtime
