#include "launcher/cluster/remote_host.hpp"

#include <algorithm>

#include "launcher/common/files.hpp"
#include "launcher/process/own_process.hpp"

namespace ductile::launcher {

void RemoteHost::start(const Words& command, const Bootstrap& bootstrap) {
  agent_id_ = bootstrap.agent_id;
  try {
    starter_ = std::make_shared<HelperProcess>(spawn_context_, command, own_environment(),
                                               [this, name = command.front()] {
                                                 if (starter_->has_ended() && !channel_) {
                                                   lose_to_starter(name);
                                                 }
                                               });
  } catch (const std::exception& error) {
    return lose(error.what());
  }
  write_fully(starter_->input().get(), encode_bootstrap(bootstrap));
  ticker_.start(os::second);
}

void RemoteHost::await_agent(std::shared_ptr<HelperProcess> starter, std::uint64_t agent_id,
                             bool is_under_slurm) {
  agent_id_ = agent_id;
  setup_.is_under_slurm = is_under_slurm;
  starter_ = std::move(starter);
  ticker_.start(os::second);
}

void RemoteHost::lose_to_starter(const std::string& name) {
  const std::string last_errors = starter_->last_errors();
  lose(last_errors.empty() ? name + " has ended without a word" : last_errors);
}

void RemoteHost::tick() {
  // srun may have to wait for a node's prolog.
  constexpr int seconds_to_start = 60;
  ++seconds_waited_;
  if (!has_heartbeats_ && !is_lost_ && seconds_waited_ == seconds_to_start) {
    lose(fmt::format("its agent has not called in {} s; {}", seconds_to_start,
                     starter_ ? starter_->last_errors() : "a task was to start it"));
  }
  if (!has_heartbeats_ || is_lost_) {
    ticker_.start(os::second);
  }
}

void RemoteHost::adopt(std::unique_ptr<SecureChannel> channel, TcpAddress address) {
  if (channel_ || is_lost_) {
    return;
  }
  channel_ = std::move(channel);
  address_ = std::move(address);
  channel_->set_callback([this] { serve(); });
  channel_->send({});
  channel_->send(wire::encode(setup_));
  flush();
}

void RemoteHost::lose(const std::string& reason) {
  if (std::exchange(is_lost_, true)) {
    return;
  }
  if (channel_) {
    channel_->give_up(reason);
  }
  feeds_.clear();
  seconds_waited_ = 0;
  ticker_.start(os::second);
  if (!is_dismissed_) {
    handlers_.emit(control::HostLost{id(), reason, channel_ != nullptr});
  }
}

void RemoteHost::order(Order order) {
  if (auto* tell = std::get_if<control::Tell>(&order)) {
    placement_.abridge(*tell);
  }
  pending_.orders.push_back(std::move(order));
}

void RemoteHost::flush() {
  if (channel_ && (!pending_.orders.empty() || pending_.output_taken > 0 || pending_.is_dismissed)) {
    channel_->send(wire::encode(std::exchange(pending_, {})));
  }
}

void RemoteHost::dismiss() {
  is_dismissed_ = pending_.is_dismissed = true;
  if (!channel_) {
    // No rank has started there, and if the agent connects later it is refused.
    is_lost_ = true;
    starter_.reset();
  }
  flush();
}

bool RemoteHost::has_left() const {
  constexpr int seconds_for_starter_to_end = 3;
  // An srun that other hosts share is not waited for, since it runs until all its agents have ended.
  return is_lost_ && (starter_.use_count() != 1 || starter_->has_ended() ||
                      seconds_waited_ >= seconds_for_starter_to_end);
}

void RemoteHost::serve() {
  while (const std::optional<std::string> bytes = channel_->receive()) {
    auto message = decode_message<FromAgent>(*bytes);
    std::ranges::for_each(message.output, [this](const OutputChunk& chunk) { take(chunk); });
    if (!is_dismissed_) {
      std::for_each(std::move_iterator(message.reports.begin()), std::move_iterator(message.reports.end()),
                    handlers_.report);
      std::for_each(std::move_iterator(message.events.begin()), std::move_iterator(message.events.end()),
                    handlers_.emit);
    }
  }
  if (const std::optional<std::string>& failure = channel_->failure()) {
    return lose("its agent has gone: " + *failure);
  }
  acknowledge_output();
}

void RemoteHost::take(const OutputChunk& chunk) {
  std::unique_ptr<Feed>& feed = feeds_[chunk.feed];
  if (!feed) {
    feed = output_.open_feed(chunk.process, chunk.stream, setup_.plan.host_name);
  }
  unacknowledged_ += chunk.text.size();
  if (!chunk.text.empty()) {
    feed->take(chunk.text);
  }
  if (chunk.then == OutputChunk::Then::flush) {
    feed->flush();
  } else if (chunk.then == OutputChunk::Then::end) {
    feeds_.erase(chunk.feed);
  }
}

void RemoteHost::acknowledge_output() {
  if (unacknowledged_ < max_unacknowledged_output / 2) {
    return;
  }
  if (output_.is_backed_up()) {
    return output_timer_.start(5 * os::millisecond);
  }
  pending_.output_taken += std::exchange(unacknowledged_, 0);
  flush();
}

}  // namespace ductile::launcher
