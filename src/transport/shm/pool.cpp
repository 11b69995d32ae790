#include "transport/shm/pool.hpp"

#include <algorithm>

#include "os/processor.hpp"

namespace ductile::transport::shm {

bool Pool::Page::is_free() {
  while (!further_loans.empty() && further_loans.back().is_over()) {
    further_loans.pop_back();
  }
  return further_loans.empty() && loan.is_over();
}

bool Pool::Page::is_lent_to(const RingWriter& ring) const {
  const auto is_open = [&](const Loan& one) { return one.ring == &ring && !one.is_over(); };
  return is_open(loan) || std::ranges::any_of(further_loans, is_open);
}

void Pool::prepare() {
  if (memory_ != nullptr) {
    return;
  }
  full_size_ = std::clamp(os::private_cache_size(), mebibyte, 2 * mebibyte) / largest_chunk * largest_chunk;
  offset_ = arena_.allocate(full_size_);
  memory_ = arena_.at(offset_);
  pages_.resize(std::min(full_size_, budget_.pool_size()) / largest_chunk *
                (largest_chunk / os::smallest_page));
  arena_.populate(offset_, size());
}

bool Pool::try_grow() {
  if (size() == full_size_) {
    return false;
  }
  holders_.clear();
  next_ = pages_.size();
  pages_.resize(std::min(2 * size(), full_size_) / os::smallest_page);
  return true;
}

std::span<Pool::Page> Pool::pages_of(std::span<const std::byte> chunk) {
  return std::span(pages_).subspan(static_cast<Bytes>(chunk.data() - memory_) / os::smallest_page,
                                   divide_rounding_up(chunk.size(), os::smallest_page));
}

Pool::Search Pool::chunk_at(std::size_t page, Bytes size) const {
  return {{memory_ + page * os::smallest_page, size}, Offset{number(offset_) + page * os::smallest_page}};
}

Pool::Search Pool::find_free(const RingWriter& ring, Bytes wanted) {
  wanted = std::min(wanted, largest_chunk);
  const std::size_t pages = divide_rounding_up(wanted, os::smallest_page);
  for (std::size_t first = next_, step = 0; step < pages_.size(); ++first, ++step) {
    first = first + pages > pages_.size() ? 0 : first;
    std::size_t end = first;
    while (end < first + pages && pages_[end].is_free()) {
      ++end;
    }
    if (end < first + pages && pages_[end].is_lent_to(ring)) {
      return {.is_worth_waiting = true};
    }
    if (end > first) {
      return chunk_at(first, std::min(wanted, (end - first) * os::smallest_page));
    }
  }
  return {};
}

void Pool::note_holders() {
  for (Page& page : pages_) {
    if (page.is_free()) {
      continue;
    }
    // The loans that are over have just been forgotten, from the last one back.
    const Loan& loan = page.further_loans.empty() ? page.loan : page.further_loans.back();
    const auto holder = std::ranges::find(holders_, loan.ring, &Loan::ring);
    if (holder != holders_.end()) {
      holder->until = std::min(holder->until, loan.until);
    } else {
      holders_.push_back(loan);
    }
  }
}

Pool::Search Pool::find(const RingWriter& ring, Bytes wanted) {
  prepare();
  if (holders_.empty() || std::ranges::any_of(holders_, &Loan::is_over)) {
    holders_.clear();
    is_waiting_ = false;
    if (const Search search = find_free(ring, wanted); !search.chunk.empty() || search.is_worth_waiting) {
      return search;
    }
    note_holders();
    full_since_ = os::now();
  }
  is_waiting_ = os::now() < full_since_ + budget_.pool_patience();
  return is_waiting_ || !try_grow() ? Search{.is_worth_waiting = is_waiting_} : find(ring, wanted);
}

std::optional<os::Nanoseconds> Pool::request_wake() {
  if (!is_waiting_) {
    return std::nullopt;
  }
  os::Nanoseconds deadline = full_since_ + budget_.pool_patience();
  for (const Loan& holder : holders_) {
    deadline = std::min(deadline, holder.ring->request_wake().value_or(deadline));
  }
  // Once the wait is over, whoever still needs a page finds that out in its next search.
  return deadline > os::now() ? std::optional(deadline) : std::nullopt;
}

void Pool::lend(std::span<const std::byte> chunk, RingWriter& ring) {
  const std::span<Page> pages = pages_of(chunk);
  for (Page& page : pages) {
    page.loan = {&ring, ring.position()};
    page.label = {};
  }
  next_ = static_cast<std::size_t>(&pages.back() + 1 - pages_.data());
}

void Pool::label(std::span<const std::byte> chunk, const ChunkLabel& label) {
  const std::span<Page> pages = pages_of(chunk);
  for (Page& page : pages) {
    page.label = label;
    page.chunk_size = &page == pages.data() ? chunk.size() : 0;
  }
}

Pool::Search Pool::find_labelled(const ChunkLabel& label) const {
  constexpr std::size_t latest_pages = 64;
  std::size_t first = next_;
  for (std::size_t back = 0; back < std::min(latest_pages, pages_.size()); ++back) {
    first = (first == 0 ? pages_.size() : first) - 1;
    if (const Bytes size = pages_[first].chunk_size; pages_[first].label == label && size != 0) {
      const auto pages = std::span(pages_).subspan(first, divide_rounding_up(size, os::smallest_page));
      const bool is_whole = std::ranges::all_of(pages, [&](const Page& page) { return page.label == label; });
      return is_whole ? chunk_at(first, size) : Search{};
    }
  }
  return {};
}

void Pool::lend_again(std::span<const std::byte> chunk, RingWriter& ring) {
  for (Page& page : pages_of(chunk)) {
    page.further_loans.push_back({&ring, ring.position()});
  }
}

void Pool::reclaim(const RingWriter& ring) {
  holders_.clear();
  for (Page& page : pages_) {
    page.loan = page.loan.ring == &ring ? Loan{} : page.loan;
    std::erase_if(page.further_loans, [&](const Loan& loan) { return loan.ring == &ring; });
  }
}

}  // namespace ductile::transport::shm
