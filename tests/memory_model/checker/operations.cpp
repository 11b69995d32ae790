// What the running thread of an execution can do: its accesses to memory, and its calls of the kernel.

#include <algorithm>
#include <cstring>

#include "checker/explorer.hpp"

namespace ductile::memory_model {

void Explorer::note_step(const char* operation, Site site, std::uint64_t value) {
  constexpr std::size_t most_steps = 2000;
  result_.trace.push_back({current_->view.thread, operation, site, value});
  if (result_.trace.size() > most_steps) {
    fail("a loop neither ends nor calls os::relax");
  }
}

std::memory_order Explorer::effective_order(std::memory_order order, Site site) {
  if (order == std::memory_order_relaxed || weakened_.contains(site)) {
    return std::memory_order_relaxed;
  }
  result_.ordered_sites.insert(site);
  return order;
}

void Explorer::touch(const void* address, std::size_t size, const ShadowMemory::Touch& touch) {
  if (const auto other = shadow_.note(address, size, touch, current_->view.past)) {
    result_.trace.push_back({other->event.thread, other->writes ? "had written" : "had read", other->site});
    note_step(touch.writes ? "writes" : "reads", touch.site);
    fail("a data race");
  }
}

void Explorer::access(const void* address, std::size_t size, bool writes, Site site) {
  if (fibers_[current_->view.thread].is_private(address)) {
    return;
  }
  touch(address, size, {current_->view.next_event(), site, writes});
  if (writes) {
    memory_.forget(address, size);
  }
}

bool Explorer::allows_races(const void* address) const {
  return std::ranges::any_of(
      racy_, [&](auto words) { return address >= words.data() && address < words.data() + words.size(); });
}

std::size_t Explorer::choose_option(const Operation& operation) {
  Thread& thread = *current_;
  for (AtomicMemory::Serial oldest = 0;;) {
    if (operation.kind != Operation::Kind::load) {
      memory_.for_each_overtaken(thread.view, operation,
                                 [&](std::size_t read) { choices_.add_option(read); });
    }
    const std::vector<std::size_t>& options = memory_.options_for(thread.view, operation, oldest);
    if (!options.empty()) {
      const std::size_t taken = choices_.choose(options.size());
      if (options_.postpones_every_load && operation.kind != Operation::Kind::store) {
        choices_.add_option(choices_.made() - 1);
      }
      thread.is_postponed = taken == options.size();
      if (!thread.is_postponed) {
        return options[taken];
      }
      oldest = memory_.next_serial();
    }
    thread.awaited = operation.address;
    suspend(State::awaiting_store);
  }
}

std::uint64_t Explorer::perform(Operation operation, Site site) {
  if (is_probing_) {
    std::uint64_t latest = 0;
    std::memcpy(&latest, operation.address, operation.size);
    if (operation.writes_over(latest)) {
      abandon();
    }
    return latest;
  }
  operation.order = effective_order(operation.order, site);
  operation.failure_order = effective_order(operation.failure_order, site);
  const std::size_t option = choose_option(operation);
  const bool is_load = operation.kind == Operation::Kind::load;
  touch(operation.address, operation.size, {current_->view.next_event(), site, !is_load, true});
  const std::uint64_t old = memory_.perform(current_->view, operation, option, choices_.made() - 1);
  const bool writes = operation.writes_over(old);
  const bool is_store = operation.kind == Operation::Kind::store;
  note_step(is_store ? "stores" : writes ? "replaces" : "loads", site, is_store ? operation.operand : old);
  for (Thread& thread : threads_) {
    if (writes && thread.state == State::awaiting_store && thread.awaited == operation.address) {
      thread.state = State::ready;
    }
  }
  return old;
}

void Explorer::fence(std::memory_order order, Site site) {
  if (!is_probing_) {
    memory_.fence(current_->view, effective_order(order, site));
    note_step("fences", site);
  }
}

void Explorer::pass_through(std::uint32_t& word) {
  perform({Operation::Kind::exchange, &word, sizeof word, std::memory_order_acq_rel}, 0);
}

void Explorer::compiler_fence(Site site) {
  if (!is_probing_ && effective_order(std::memory_order_seq_cst, site) != std::memory_order_relaxed) {
    pass_through(membarrier_words_[current_->view.thread]);
  }
}

void Explorer::membarrier(Site site) {
  fence(std::memory_order_seq_cst, site);
  for (const Thread& thread : threads_) {
    pass_through(membarrier_words_[thread.view.thread]);
  }
  fence(std::memory_order_seq_cst, site);
}

void Explorer::futex_wait(void* word, std::uint32_t expected, std::uint32_t mask, os::Nanoseconds deadline,
                          Site site) {
  Thread& thread = *current_;
  pass_through(futex_lock_);
  thread.futex = word;
  thread.futex_mask = mask;
  if (perform({Operation::Kind::load, word, sizeof expected}, site) == expected && thread.futex != nullptr) {
    note_step("sleeps", site);
    sleep_until(deadline);
  }
  thread.futex = nullptr;
}

void Explorer::futex_wake(void* word, std::uint32_t mask, Site site) {
  pass_through(futex_lock_);
  note_step("wakes", site);
  for (Thread& thread : threads_) {
    if (thread.futex == word && (thread.futex_mask & mask) != 0) {
      thread.futex = nullptr;
      if (thread.state == State::asleep) {
        thread.view.follow(current_->view);
        thread.state = State::ready;
      }
    }
  }
}

os::Nanoseconds Explorer::read_clock() {
  const os::Nanoseconds now = memory_.now;
  if (!is_probing_ && preemptions_left_ > 0 && choices_.choose(2) == 1) {
    --preemptions_left_;
    note_step("is preempted", 0);
    sleep_for(time_to_be_seen);
  }
  return now;
}

}  // namespace ductile::memory_model
