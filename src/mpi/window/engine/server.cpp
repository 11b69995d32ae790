#include "mpi/window/engine/server.hpp"

#include <cstring>

namespace ductile::mpi::rma {

Server::Server(const Circle& circle, const Segment& own, Links& links, Workspace& workspace)
    : circle_(circle),
      team_(circle.team),
      endpoint_(*team_.endpoint),
      own_(own),
      links_(links),
      workspace_(workspace) {
  allows_async_progress = true;
  order_.task = this;
  order_.envelope = order_envelope(team_.context);
  order_.buffer = {inbox_.data(), inbox_.size()};
  bulk_.task = this;
}

void Server::open() {
  is_open_ = true;
  endpoint_.start(order_);
}

void Server::close() {
  is_open_ = false;
  endpoint_.cancel(order_);
  endpoint_.cancel(bulk_);
}

void Server::withdraw() {
  Task::unlink_if_linked();
  ProgressTimer::unlink_if_linked();
}

bool Server::advance() {
  constexpr os::Nanoseconds time_between_attempts = 5 * os::microsecond;
  while (is_open_ && is_idle() && !circle_.is_broken()) {
    if (!try_obey(decode())) {
      endpoint_.set_timer(*this, os::now() + time_between_attempts);
      break;
    }
    endpoint_.start(order_);
  }
  return false;
}

Order Server::decode() const {
  Order order;
  std::memcpy(&order, inbox_.data(), sizeof order);
  Bytes data_size = 0;
  Bytes size_limit = step_limit;
  if (order.verb == Verb::put) {
    data_size = order.size;
  } else if (order.verb == Verb::update || order.verb == Verb::fetch_and_update) {
    data_size = order.update.incoming_size(order.size);
  } else if (order.run_count == 0) {
    size_limit = bulk_limit;
  }
  if (order_.message_size() != sizeof order + order.run_count * sizeof(Runs) + data_size ||
      order_.is_truncated() || order.size > size_limit || order.sender < 0 || order.sender >= team_.size()) {
    fail(ErrorClass::intern, "a window got an order of {} bytes that breaks the protocol",
         order_.message_size());
  }
  return order;
}

bool Server::try_obey(const Order& order) {
  Link& sender = links_[order.sender];
  switch (order.verb) {
    case Verb::lock:
    case Verb::jump_queue:
    case Verb::unlock:
      if (!try_change_lock(order)) {
        return false;
      }
      break;
    case Verb::confirm:
      break;
    case Verb::granted:
      links_[static_cast<Rank>(order.offset)].note_grant();
      break;
    case Verb::posted:
      ++sender.posts;
      break;
    case Verb::completed:
      ++completions;
      break;
    default:
      return try_move_data(order, sender);
  }
  if (order.wants_receipt) {
    const std::byte receipt{1};
    sender.send_answer({&receipt, std::exchange(sender.has_refused, false) ? 0U : 1U});
  }
  return true;
}

bool Server::try_change_lock(const Order& order) {
  Control& control = *own_.control;
  std::vector<Rank> heirs;
  {
    const Control::Turn turn(control, team_.rank);
    if (!turn) {
      return false;
    }
    if (order.verb == Verb::unlock) {
      heirs = control.release_lock();
    } else if (order.verb == Verb::lock ? control.request_lock(order.sender, order.mode)
                                        : control.try_jump_queue(order.sender)) {
      heirs = {order.sender};
    }
  }
  for (const Rank heir : heirs) {
    send_grant(links_[heir], team_.rank);
  }
  return true;
}

bool Server::try_move_data(const Order& order, Link& origin) {
  const Runs whole{order.offset, order.size};
  const auto* runs = reinterpret_cast<const Runs*>(inbox_.data() + sizeof order);
  const auto* data = reinterpret_cast<const std::byte*>(runs + order.run_count);
  const Place place{order.run_count == 0 ? std::span(&whole, 1) : std::span(runs, order.run_count),
                    order.size};
  const std::span fetched(workspace_.fetched.data(), std::min(place.size, step_limit));
  if (!own_.holds(place)) {
    refuse(order, origin);
  } else if (order.verb == Verb::put) {
    own_.write(place, data);
  } else if (order.verb == Verb::put_in_bulk) {
    receive_bulk(order.sender, {own_.at(order.offset), order.size});
  } else if (order.verb == Verb::get && order.run_count == 0) {
    origin.send_answer_in_place({own_.at(order.offset), order.size});
  } else if (order.verb == Verb::get) {
    own_.read(place, fetched.data());
    origin.send_answer(fetched);
  } else {
    const Operands operands{data, order.verb == Verb::update ? nullptr : fetched.data()};
    if (!own_.try_update(team_.rank, workspace_.combiner_for(order.update), place, operands,
                         workspace_.staging.data())) {
      return false;
    }
    if (operands.previous != nullptr) {
      origin.send_answer(fetched);
    }
  }
  return true;
}

void Server::refuse(const Order& order, Link& origin) {
  if (order.verb == Verb::get || order.verb == Verb::fetch_and_update) {
    origin.send_answer({});
    return;
  }
  origin.has_refused = true;
  if (order.verb == Verb::put_in_bulk) {
    receive_bulk(order.sender, {});
  }
}

/// The origin stays in its call until the data has left, so other origins are not held up for long.
void Server::receive_bulk(Rank origin, const datatype::Buffer& room) {
  bulk_.envelope = bulk_envelope(team_.context, origin);
  bulk_.buffer = room;
  endpoint_.start(bulk_);
}

}  // namespace ductile::mpi::rma
