#pragma once

// Backtraces as bare addresses, which a signal handler can take and write.

#include <fmt/format.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "image/capture/parking.hpp"
#include "image/text_scanner.hpp"

namespace ductile::runtime {

struct Backtrace {
  /// In a signal handler: notes the frames that the signal has interrupted.
  void take() {
    depth = 0;
    const auto step = [](_Unwind_Context* context, void* state) {
      Backtrace& self = *static_cast<Backtrace*>(state);
      int is_interrupted = 0;
      const std::uintptr_t code = ::_Unwind_GetIPInfo(context, &is_interrupted);
      if (code != 0 && (is_interrupted != 0 || self.depth > 0)) {
        // A return address may be that of the next function.
        self.room[self.depth++] = is_interrupted != 0 ? code : code - 1;
      }
      return self.depth < self.room.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    ::_Unwind_Backtrace(step, this);
  }

  std::span<const std::uintptr_t> frames() const { return std::span(room).first(depth); }

  std::atomic<pid_t> thread = 0;
  std::size_t depth = 0;
  std::array<std::uintptr_t, 64> room{};
};

/// Writes the text of control::Backtraces, as far as there is room. It allocates nothing.
class BacktraceWriter {
 public:
  explicit BacktraceWriter(std::span<char> room) : room_(room) {}

  template <class... Arguments>
  void print(fmt::format_string<Arguments...> format, Arguments... arguments) {
    const auto result =
        fmt::vformat_to_n(room_.data(), room_.size(), format, fmt::make_format_args(arguments...));
    room_ = room_.subspan(std::min(result.size, room_.size()));
  }

  void add(image::CaptureContext& context, std::span<const Backtrace> threads) {
    for (const Backtrace& thread : threads) {
      print("@");
      for (const std::uintptr_t frame : thread.frames()) {
        print(" {:x}", frame);
      }
      print("\n");
    }
    context.read_lines("/proc/self/maps", [&](std::string_view line) {
      const std::uint64_t start = image::TextScanner(line).number(16);
      const std::uint64_t end = image::TextScanner(line.substr(line.find('-') + 1)).number(16);
      const auto has_frame_here = [&](const Backtrace& thread) {
        return std::ranges::any_of(thread.frames(),
                                   [&](std::uintptr_t code) { return code >= start && code < end; });
      };
      if (std::ranges::any_of(threads, has_frame_here)) {
        print("{}\n", line);
      }
    });
  }

 private:
  std::span<char> room_;
};

}  // namespace ductile::runtime
