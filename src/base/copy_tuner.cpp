#include "base/copy_tuner.hpp"

#include <atomic>
#include <chrono>
#include <cstring>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "base/copy_bytes.hpp"
#include "base/prefetch.hpp"

namespace ductile {
namespace {

template <std::size_t width>
[[gnu::always_inline]] inline void copy_line(std::byte* to, const std::byte* from) {
  using Vector [[gnu::vector_size(width)]] = char;
#pragma GCC unroll 4
  for (std::size_t offset = 0; offset < cache_line; offset += width) {
    Vector piece;
    std::memcpy(&piece, from + offset, width);
    std::memcpy(to + offset, &piece, width);
  }
}

template <std::size_t width>
[[gnu::always_inline]] inline void copy_lines(std::byte* to, const std::byte* from, std::size_t size) {
  constexpr std::size_t ahead = 8 * cache_line;
  std::size_t done = -reinterpret_cast<std::uintptr_t>(to) % cache_line;
  copy_line<width>(to, from);
  // Fetching past the end could take a line from the core that is still working on it.
  for (; done + ahead < size; done += cache_line) {
    __builtin_prefetch(from + done + ahead);
    prefetch_to_write(to + done + ahead);
    copy_line<width>(to + done, from + done);
  }
  for (; done + cache_line < size; done += cache_line) {
    copy_line<width>(to + done, from + done);
  }
  copy_line<width>(to + size - cache_line, from + size - cache_line);
}

#ifdef __x86_64__
[[gnu::target("avx2")]] void copy_lines_with_avx2(std::byte* to, const std::byte* from, std::size_t size) {
  copy_lines<32>(to, from, size);
}

void copy_past_caches(std::byte* to, const std::byte* from, Bytes size) {
  const Bytes first = -reinterpret_cast<std::uintptr_t>(to) % cache_line;
  const Bytes end = size - (size - first) % cache_line;
  std::memcpy(to, from, first);
#pragma GCC unroll 4
  for (Bytes offset = first; offset < end; offset += sizeof(__m128i)) {
    const __m128i piece = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + offset));
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + offset), piece);
  }
  _mm_sfence();
  std::memcpy(to + end, from + end, size - end);
}

void copy_by(CopyMethod method, std::byte* to, const std::byte* from, Bytes size) {
  if (method == CopyMethod::string) {
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
  } else if (method == CopyMethod::streaming) {
    copy_past_caches(to, from, size);
  } else if (__builtin_cpu_supports("avx2")) {
    copy_lines_with_avx2(to, from, size);
  } else {
    copy_lines<16>(to, from, size);
  }
}
#else
void copy_by(CopyMethod method, std::byte* to, const std::byte* from, Bytes size) {
  method == CopyMethod::vector ? copy_lines<16>(to, from, size)
                               : static_cast<void>(std::memcpy(to, from, size));
}
#endif

[[gnu::tls_model("initial-exec")]] constinit thread_local TunedCopier own_copier;

}  // namespace

void CopyTuner::note_cost(float cost, bool may_stream) {
  // Streaming also slows whoever reads the bytes, which its own time does not show.
  cost *= method() == CopyMethod::streaming ? 1.33F : 1.0F;
  Costs& costs = copies_ < trial_length ? of_best_ : of_rival_;
  costs = {costs.sum + cost, std::max(costs.highest, cost)};
  if (++copies_ < 2 * trial_length) {
    return;
  }
  if (of_rival_.typical() < 0.9F * of_best_.typical() || (best_ == CopyMethod::streaming && !may_stream)) {
    std::swap(best_, rival_);
    period_ = shortest_period;
  } else {
    period_ = std::min<std::uint16_t>(2 * period_, longest_period);
    const int methods = may_stream ? 3 : 2;
    do {
      rival_ = static_cast<CopyMethod>((number(rival_) + 1) % methods);
    } while (rival_ == best_);
  }
  of_best_ = of_rival_ = {};
}

void TunedCopier::copy(std::byte* to, const std::byte* from, Bytes size, bool may_stream) {
  const std::size_t size_class = size <= kibibyte        ? 0
                                 : size < 8 * kibibyte   ? 1
                                 : size <= 32 * kibibyte ? 2
                                                         : 3;
  const bool is_aligned =
      (reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from)) % 32 == 0;
  CopyTuner& tuner = tuners_[2 * size_class + (is_aligned ? 1 : 0)];
  const CopyMethod method = tuner.method();
  if (!tuner.is_timing()) [[likely]] {
    copy_by(method, to, from, size);
    return tuner.note_untimed();
  }
  const auto start = std::chrono::steady_clock::now();
  copy_by(method, to, from, size);
  // Stores that are still in the core's buffer count too.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  const std::chrono::duration<float, std::nano> time = std::chrono::steady_clock::now() - start;
  tuner.note_cost(time.count() / static_cast<float>(size), may_stream);
}

void copy_uncached_bytes(std::byte* to, const std::byte* from, std::size_t size) {
  size >= cache_line ? copy_by(CopyMethod::streaming, to, from, size) : copy_bytes(to, from, size);
}

void copy_many_bytes(std::byte* to, const std::byte* from, std::size_t size) {
  // A long copy goes in pieces, so that a trial of a slow method is short.
  constexpr Bytes piece = 128 * kibibyte;
  for (; size >= 2 * piece; to += piece, from += piece, size -= piece) {
    own_copier.copy(to, from, piece);
  }
  own_copier.copy(to, from, size);
}

}  // namespace ductile
