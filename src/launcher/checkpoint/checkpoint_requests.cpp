#include "launcher/checkpoint/checkpoint_requests.hpp"

#include "base/variables.hpp"
#include "launcher/options/values.hpp"

namespace ductile::launcher {
namespace {

using CheckpointState = control::Checkpoints::State;

/// With less changed memory than this, an evacuation stops the job only briefly anyway.
constexpr Bytes least_worth_copying = 64 * mebibyte;
constexpr int most_checkpoints_before_evacuation = 3;

}  // namespace

Bytes CheckpointRequests::read_most_memory() {
  const char* text = variables::checkpoint_memory.value();
  return text != nullptr ? parse_number(variables::checkpoint_memory.name, text) * mebibyte
                         : std::numeric_limits<Bytes>::max();
}

CaptureBase CheckpointRequests::base_for(HostId host) const {
  CaptureBase base{.most_memory = most_memory_};
  const auto& members = job_.controller.members().all();
  for (const SavedImage& image : storage_.latest_manifest().images) {
    const auto member = image.process ? members.find(*image.process) : members.end();
    if (image.process ? member != members.end() && member->second.host == host : image.host == host) {
      base.previous_images.push_back(storage_.latest()->path + '/' + image.file_name());
    }
  }
  return base;
}

void CheckpointRequests::take(control::Event event) {
  const auto* evacuation = std::get_if<control::EvacuationAsked>(&event);
  const auto* withdrawal = std::get_if<control::ResizeWithdrawn>(&event);
  if (const auto* request = std::get_if<control::CheckpointAsked>(&event)) {
    held_.push_back(*request);
  } else if (evacuation != nullptr && !evacuation_) {
    evacuation_ = Evacuation{*evacuation};
  } else if (evacuation != nullptr) {
    return job_.commands.answer({evacuation->client, "another evacuation is under way"});
  } else if (withdrawal != nullptr && evacuation_ && evacuation_->request.client == withdrawal->client) {
    evacuation_.reset();
    return job_.commands.answer({withdrawal->client, "the request was withdrawn"});
  } else {
    return job_.events.push(std::move(event));
  }
  review();
}

void CheckpointRequests::pass_on_if_due() {
  const CheckpointState state = job_.controller.checkpoint_state();
  const bool is_evacuation_due = evacuation_ && !evacuation_->is_being_saved;
  if ((held_.empty() && !is_evacuation_due) || is_storing_() || state == CheckpointState::writing ||
      state == CheckpointState::committing) {
    return;
  }
  // A checkpoint that has begun serves these requests too. One that stops the job is stored as it is
  // captured.
  if (state != CheckpointState::idle || storage_.has_first_ranks() ||
      std::ranges::any_of(held_, &control::CheckpointAsked::stops)) {
    return pass_on();
  }
  if (unprepared_.empty()) {
    changed_ = 0;
    unprepared_ = job_.agents.hosts();
    preparation_end_.start(std::min(storage_.settings().patience, 60 * os::second));
    ++serial_;
    for (const HostId host : std::set(unprepared_)) {
      job_.agents.order(host, PrepareCapture{serial_, base_for(host)});
    }
    unprepared_.empty() ? pass_on() : job_.agents.flush();
  }
}

void CheckpointRequests::hear(HostId host, const HostPrepared& news) {
  if (news.serial == serial_ && unprepared_.erase(host) > 0) {
    changed_ += news.changed;
    if (unprepared_.empty()) {
      preparation_end_.start(0);
    }
  }
}

bool CheckpointRequests::is_worth_saving_first() const {
  return evacuation_ && !evacuation_->is_being_saved && changed_ > least_worth_copying &&
         changed_ < evacuation_->last_change / 2 &&
         evacuation_->checkpoints < most_checkpoints_before_evacuation &&
         !job_.controller.heirs_of(evacuation_->request.host).empty();
}

void CheckpointRequests::on_all_prepared() {
  unprepared_.clear();
  if (is_storing_()) {
    return;
  }
  if (is_worth_saving_first()) {
    *evacuation_ = {evacuation_->request, evacuation_->checkpoints + 1, changed_, true};
    held_.push_back({control::CheckpointAsked::Source::before_evacuation});
  }
  changed_ = 0;
  pass_on();
}

void CheckpointRequests::pass_on() {
  unprepared_.clear();
  for (const control::CheckpointAsked& request : std::exchange(held_, {})) {
    job_.events.push(request);
  }
  if (evacuation_ && !evacuation_->is_being_saved) {
    job_.events.push(std::exchange(evacuation_, std::nullopt)->request);
  }
}

void CheckpointRequests::note_checkpoint_before_evacuation(bool is_committed) {
  if (!evacuation_) {
    return;
  }
  evacuation_->is_being_saved = false;
  if (!is_committed) {
    // The evacuation's own checkpoint tells the cause.
    evacuation_->checkpoints = most_checkpoints_before_evacuation;
    return;
  }
  const PrefetchImages order{base_for(evacuation_->request.host).previous_images};
  for (const HostId heir : job_.controller.heirs_of(evacuation_->request.host)) {
    if (job_.agents.hosts().contains(heir)) {
      job_.agents.answer(heir, order);
    }
  }
}

void CheckpointRequests::forget() {
  std::erase_if(held_, [](const control::CheckpointAsked& request) {
    return request.source != control::CheckpointAsked::Source::schedule;
  });
  evacuation_.reset();
  unprepared_.clear();
}

}  // namespace ductile::launcher
