// How the JobInput of a restart finds its place in the stream.

#include "base/error.hpp"
#include "launcher/input/job_input.hpp"

namespace ductile::launcher {

void JobInput::take_over(Takeover takeover, const std::function<bool()>& is_interrupted) {
  using State = SavedInput::State;
  if (!takeover.saved) {
    // The reader had a file, which it opens again by itself.
    is_absent_ = kind_ > Kind::file;
    return;
  }
  const SavedInput& saved = *takeover.saved;
  const bool is_none = kind_ == Kind::none;
  const bool is_unbroken = takeover.taken <= saved.received.size;
  const bool is_same_pipe = !saved.pipe.empty() && saved.pipe == identify_pipe();
  is_wanted_ = true;
  is_peeking_ = false;
  received_ = saved.received;
  position_ = saved.position;
  spool_.reset(saved.position, std::move(takeover.unread));
  then_ = saved.state == State::ended ? InputBytes::Then::end : InputBytes::Then::more;
  const bool is_given = !is_none && kind_ != Kind::terminal;
  if (saved.state == State::ended && !(takeover.is_same_command && is_given)) {
    return;
  }
  if (saved.state == State::flowing ? !is_given || (is_same_pipe && !is_unbroken)
                                    : is_same_pipe && !is_unbroken) {
    fail(ErrorClass::other,
         "its standard input had not ended; give the restart the same input again, from its start");
  }
  if (is_none) {
    then_ = InputBytes::Then::nothing;
  }
  if (!is_given || is_same_pipe || saved.state == State::typed || saved.received.size == 0) {
    return;
  }
  replay_ = {.may_continue = saved.state == State::idle && is_unbroken && !takeover.is_same_command};
  is_taking_over_ = !replay_->may_continue;
  proceed();
  loop_.run_until([&] { return !is_taking_over_ || !replay_ || is_interrupted(); });
  if (std::exchange(is_taking_over_, false) && (replay_failure_ || replay_)) {
    fail(ErrorClass::other, "{}", replay_failure_.value_or("interrupted while reading standard input"));
  }
}

std::string JobInput::follow_replay(const std::string& bytes) {
  StreamDigest& seen = replay_->seen;
  const bool is_end = bytes.empty();
  const Bytes skipped = std::min(bytes.size(), received_.size - seen.size);
  const std::string earlier_head = seen.head;
  const bool was_within_head = seen.size < received_.head.size();
  seen.add(std::string_view(bytes).substr(0, skipped));
  const bool had_ended = then_ == InputBytes::Then::end;
  const bool starts_alike = received_.head.starts_with(seen.head);
  if (replay_->may_continue && was_within_head && (!starts_alike || is_end)) {
    replay_.reset();
    if (is_end && earlier_head.empty()) {
      then_ = InputBytes::Then::nothing;
      return {};
    }
    handlers_.tell_user("standard input does not start as the job's did, and is taken for its continuation");
    return earlier_head + bytes;
  }
  if (starts_alike && seen.size < received_.size && !is_end) {
    return {};
  }
  if (seen != received_ || (had_ended && skipped < bytes.size())) {
    replay_failure_ = fmt::format(
        "standard input is not that of the saved job, which had received {} bytes of its own; give the "
        "same input again, or give another case its own --checkpoint-dir or DUCTILE_CHECKPOINT_DIR",
        received_.size);
  } else if (had_ended && !is_end) {
    return {};
  }
  replay_.reset();
  return bytes.substr(skipped);
}

}  // namespace ductile::launcher
