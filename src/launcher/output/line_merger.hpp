#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/ids.hpp"
#include "os/clock.hpp"

namespace ductile::launcher {

/// Merges streams of text so that no line holds text from two of them.
///
/// An unfinished line is kept back, except when it is very long or its writer has paused, as after a prompt.
/// It is then shown, and the other streams' lines wait for its end. If they have to wait too long, it is
/// broken by a newline. So a single stream always comes out unchanged.
class LineMerger {
 public:
  enum class Source : std::uint32_t {};

  static constexpr Bytes max_kept_line = mebibyte;
  static constexpr Bytes max_waiting = 4 * mebibyte;
  static constexpr os::Nanoseconds tick_length = 50 * os::millisecond;
  static constexpr int ticks_before_showing = 2;
  static constexpr int ticks_before_breaking = 40;

  /// Each of the source's lines will start with `tag`, and before that with the time if it `is_stamped`.
  Source add(std::string tag, bool is_stamped = false);
  void feed(Source source, std::string_view text);
  /// Shows the source's unfinished line, and lets others follow at once.
  void flush(Source source);
  void remove(Source source);

  /// What a source has printed of a line that it has not ended.
  struct Fragment {
    std::string text;
    /// Whether the merged text ends in this fragment, and no other line waits for its end.
    bool is_open = false;
  };
  Fragment fragment_of(Source source) const;
  /// The source's line is going to be continued elsewhere, so no more of it is shown here.
  void drop_fragment(Source source) { streams_.at(source).unfinished.clear(); }
  /// The destination ends within a line of this source, which has printed nothing here yet.
  void continue_line(Source source, std::string shown);

  /// The destination has been cut back, and so does not end in the line that was open.
  void forget_open_line() { release_waiting(); }

  /// While this returns true, `tick` should be called after every `tick_length`.
  bool needs_ticks() const { return needs_ticks_; }
  void tick();

  /// The merged text since the last call.
  std::string take() { return std::exchange(merged_, {}); }

 private:
  struct Stream {
    std::string line_start() const;

    std::string tag;
    bool is_stamped = false;
    std::string unfinished;
    /// The part of the line that has been shown, unless that is very long.
    std::string shown;
    int silent_ticks = 0;
    /// A full stdio buffer ends anywhere in a line, and the rest may be hours away.
    bool cut_by_buffering = false;
  };

  void add_line_end(Source source, Stream& stream, std::string_view end);
  void show_unfinished(Source source, Stream& stream);
  void break_open_line();
  void release_waiting();

  std::map<Source, Stream> streams_;
  Source next_{};
  std::string merged_;
  /// Whose unfinished line the merged text ends in, and whether the others wait for its end.
  std::optional<Source> open_line_;
  bool others_wait_ = false;
  std::string waiting_;
  int waited_ticks_ = 0;
  bool needs_ticks_ = false;
};

}  // namespace ductile::launcher
