#include "transport/shm/copy_claims.hpp"

#include <bit>

namespace ductile::transport::shm {

/// The pieces from `front` up to `back` are unclaimed.
struct CopyClaims::State {
  static constexpr std::uint32_t ticket_mask = (1U << 29) - 1;

  bool is_complete() const { return is_open && front == back && !is_reading && !is_writing; }

  Piece front;
  Piece back;
  std::uint32_t ticket : 29;
  bool is_open : 1;
  bool is_reading : 1;
  bool is_writing : 1;
};

CopyClaims::State CopyClaims::state() const {
  return std::bit_cast<State>(state_.load());
}

template <class Edit>
std::optional<CopyClaims::State> CopyClaims::change(Edit edit) {
  std::uint64_t before = state_.load();
  State after{};
  do {
    after = std::bit_cast<State>(before);
    if (!edit(after)) {
      return std::nullopt;
    }
  } while (!state_.compare_exchange_weak(before, std::bit_cast<std::uint64_t>(after)));
  return after;
}

void CopyClaims::open(std::uint64_t ticket, Piece pieces) {
  const State opened{
      .back = pieces, .ticket = static_cast<std::uint32_t>(ticket) & State::ticket_mask, .is_open = true};
  state_.store(std::bit_cast<std::uint64_t>(opened), std::memory_order_release);
}

std::optional<CopyClaims::Piece> CopyClaims::claim_front() {
  const auto after = change([](State& state) {
    state.is_reading = true;
    return state.front++ < state.back;
  });
  return after ? std::optional<Piece>(after->front - 1) : std::nullopt;
}

bool CopyClaims::finish_front() {
  const auto after = change([](State& state) {
    state.is_reading = false;
    return true;
  });
  return after->is_complete();
}

bool CopyClaims::is_complete() const {
  return state().is_complete();
}

bool CopyClaims::awaits_sender() const {
  const State now = state();
  return now.front == now.back && now.is_writing;
}

bool CopyClaims::close() {
  bool was_complete = false;
  change([&](State& state) {
    was_complete = state.is_complete();
    state.is_open = false;
    return true;
  });
  return was_complete;
}

bool CopyClaims::is_sender_writing() const {
  return state().is_writing;
}

bool CopyClaims::is_source_valid(std::uint64_t ticket) const {
  // As in a sequence lock, the loads of the piece must come before this one.
  std::atomic_thread_fence(std::memory_order_acquire);
  return ticket > last_withdrawn_.load();
}

std::optional<CopyClaims::Piece> CopyClaims::claim_back(std::uint64_t ticket) {
  const auto after = change([&](State& state) {
    state.is_writing = true;
    return state.is_open && state.ticket == (ticket & State::ticket_mask) && state.front < state.back--;
  });
  return after ? std::optional(after->back) : std::nullopt;
}

bool CopyClaims::finish_back(bool was_written) {
  const auto after = change([&](State& state) {
    state.is_writing = false;
    state.back += was_written ? 0 : 1;
    return true;
  });
  return after->is_complete();
}

void CopyClaims::withdraw_sources(std::uint64_t last_ticket) {
  last_withdrawn_ = last_ticket;
  // The program may now overwrite the buffers, and its plain stores must not overtake this one.
  std::atomic_thread_fence(std::memory_order_release);
}

}  // namespace ductile::transport::shm
