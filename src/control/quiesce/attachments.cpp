#include "control/quiesce/attachments.hpp"

#include <utility>

namespace ductile::control {

Attachment Attachments::join(std::uint32_t run) {
  if (!runs_.contains(run)) {
    runs_[run].attachment = make(Medium::shared_memory);
  }
  ++runs_[run].joined;
  return runs_[run].attachment;
}

void Attachments::retire_previous(std::uint32_t run) {
  if (run > 1 && runs_.at(run).joined == founders_) {
    out_.emit(Retire{runs_.at(run - 1).attachment.generation});
  }
}

Attachment Attachments::renew(Medium medium) {
  Run& first = runs_.at(1);
  out_.emit(Retire{first.attachment.generation});
  first = Run{make(medium)};
  return first.attachment;
}

Attachment Attachments::make(Medium medium) {
  return {std::exchange(next_, successor(next_)), medium};
}

void Attachments::load(const saved::Attachments& saved) {
  runs_.at(1) = {saved.current, saved.joined};
  next_ = successor(saved.current.generation);
}

}  // namespace ductile::control
