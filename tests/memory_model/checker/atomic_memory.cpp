#include "checker/atomic_memory.hpp"

#include <cstring>
#include <span>

namespace ductile::memory_model {
namespace {

bool acquires(std::memory_order order) {
  return order != std::memory_order_relaxed && order != std::memory_order_release;
}

bool releases(std::memory_order order) {
  return order >= std::memory_order_release;
}

}  // namespace

bool Operation::writes_over(std::uint64_t old) const {
  return kind == Kind::compare_exchange || kind == Kind::lock ? old == expected : kind != Kind::load;
}

std::uint64_t Operation::new_value(std::uint64_t old) const {
  const std::uint64_t value = kind == Kind::add           ? old + operand
                              : kind == Kind::bitwise_and ? old & operand
                              : kind == Kind::bitwise_or  ? old | operand
                                                          : operand;
  return value & ~std::uint64_t{0} >> (64 - 8 * size);
}

Event View::add_event() {
  const Event event = next_event();
  past.add(event);
  causes.add(event);
  return event;
}

void View::follow(View& other) {
  other.add_event();
  past.add(other.past);
  causes.add(other.causes);
}

void AtomicMemory::clear() {
  object_count_ = 0;
  total_order_.clear();
  next_serial_ = 1;
  now = 0;
}

AtomicMemory::Object& AtomicMemory::object_for(const Operation& operation) {
  for (Object& object : std::span(objects_).first(object_count_)) {
    if (object.address == operation.address) {
      return object;
    }
  }
  objects_.resize(std::max(objects_.size(), object_count_ + 1));
  Object& object = objects_[object_count_++];
  object.address = operation.address;
  object.accesses.clear();
  object.stores.assign(1, {});
  std::memcpy(&object.stores.front().value, operation.address, operation.size);
  return object;
}

void AtomicMemory::forget(const void* address, std::size_t size) {
  for (Object& object : std::span(objects_).first(object_count_)) {
    if (reinterpret_cast<std::uintptr_t>(object.address) - reinterpret_cast<std::uintptr_t>(address) < size) {
      object.address = nullptr;
    }
  }
}

std::size_t AtomicMemory::oldest_visible(const View& view, const Object& object) const {
  std::size_t oldest = 0;
  for (const Access& access : object.accesses) {
    const bool is_settled = object.stores[access.rank / 2].time + time_to_be_seen <= now;
    if (is_settled || view.past.contains(access.event)) {
      oldest = std::max(oldest, access.rank / 2);
    }
  }
  return oldest;
}

AtomicMemory::Demands AtomicMemory::demands_of(const View& view, const Object& object, std::size_t chosen,
                                               bool writes, std::memory_order order) const {
  const bool is_node = order == std::memory_order_seq_cst;
  Demands demands{is_node ? total_order_.strongly_before(view.thread, view.past)
                          : total_order_.fences_in(view.past)};
  const std::size_t rank_of_loads = 2 * chosen + 1;
  for (const Access& access : object.accesses) {
    if (access.rank > rank_of_loads) {
      demands.later |= access.after;
    } else if (is_node && (writes || access.rank < rank_of_loads)) {
      demands.earlier |= access.before;
    }
  }
  return demands;
}

const std::vector<std::size_t>& AtomicMemory::options_for(const View& view, const Operation& operation,
                                                          Serial oldest) {
  const Object& object = object_for(operation);
  options_.clear();
  for (std::size_t index = oldest_visible(view, object); index < object.stores.size(); ++index) {
    const bool writes = operation.writes_over(object.stores[index].value);
    const bool is_last = index + 1 == object.stores.size();
    if (object.stores[index].serial < oldest || (!writes && operation.kind == Operation::Kind::lock) ||
        (writes && !is_last && object.stores[index + 1].is_update)) {
      continue;
    }
    const std::memory_order order = writes ? operation.order : operation.failure_order;
    const Demands demands = is_last ? Demands{} : demands_of(view, object, index, writes, order);
    if (total_order_.can_order(demands.earlier, demands.later)) {
      options_.push_back(index);
    }
  }
  return options_;
}

std::uint64_t AtomicMemory::perform(View& view, const Operation& operation, std::size_t option,
                                    std::size_t choice) {
  Object& object = object_for(operation);
  const Store chosen = object.stores[option];
  const bool reads = operation.kind != Operation::Kind::store;
  const bool writes = operation.writes_over(chosen.value);
  const std::memory_order order = writes ? operation.order : operation.failure_order;

  Demands demands = demands_of(view, object, option, writes, order);
  Access access{.rank = 2 * option + (writes ? 2 : 1), .reads = reads, .choice = choice};
  if (order == std::memory_order_seq_cst) {
    access.after = total_order_.add(view.next_event(), false, demands.earlier);
    demands.earlier = access.after;
  }
  access.before = demands.earlier;
  total_order_.order(demands.earlier, demands.later);

  access.event = view.add_event();
  if (reads) {
    (acquires(order) ? view.past : view.acquired_by_fence).add(chosen.released);
    view.causes.add(chosen.causes);
  }
  if (writes) {
    Store store{operation.new_value(chosen.value),
                next_serial_++,
                now,
                reads,
                releases(order) ? view.past : view.released_by_fence,
                view.causes};
    if (reads) {
      // Only an update continues a release sequence.
      store.released.add(chosen.released);
    }
    add_store(object, option + 1, store, operation.size);
  }
  object.accesses.push_back(access);
  return chosen.value;
}

void AtomicMemory::add_store(Object& object, std::size_t index, const Store& store, std::size_t size) {
  object.stores.insert(object.stores.begin() + static_cast<std::ptrdiff_t>(index), store);
  for (Access& access : object.accesses) {
    access.rank += access.rank >= 2 * index ? 2 : 0;
  }
  std::memcpy(object.address, &object.stores.back().value, size);
}

void AtomicMemory::fence(View& view, std::memory_order order) {
  if (acquires(order)) {
    view.past.add(view.acquired_by_fence);
  }
  const Event event = view.add_event();
  if (releases(order)) {
    view.released_by_fence = view.past;
  }
  if (order == std::memory_order_seq_cst) {
    add_to_total_order(view, event);
  }
}

void AtomicMemory::add_to_total_order(const View& view, Event fence) {
  const std::span objects = std::span(objects_).first(object_count_);
  TotalOrder::Nodes earlier = total_order_.strongly_before(view.thread, view.past);
  for (const Object& object : objects) {
    std::size_t latest_rank = 0;
    for (const Access& access : object.accesses) {
      latest_rank = view.past.contains(access.event) ? std::max(latest_rank, access.rank) : latest_rank;
    }
    for (const Access& access : object.accesses) {
      earlier |= access.rank < latest_rank ? access.before : TotalOrder::Nodes();
    }
  }
  const TotalOrder::Nodes node = total_order_.add(fence, true, earlier);
  for (Object& object : objects) {
    for (Access& access : object.accesses) {
      access.after |= view.past.contains(access.event) ? node : TotalOrder::Nodes();
    }
  }
}

}  // namespace ductile::memory_model
