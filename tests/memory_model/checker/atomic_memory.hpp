#pragma once

// The rules of C++20 for atomic objects: coherence, release sequences, fences and the total order. A load
// reads only a store that has been run, which excludes load buffering, as RC11 does.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "checker/checker.hpp"
#include "checker/total_order.hpp"
#include "checker/vector_clock.hpp"

namespace ductile::memory_model {

struct Operation {
  /// `lock` is a compare_exchange that waits until it can succeed.
  enum class Kind { load, store, exchange, add, bitwise_and, bitwise_or, compare_exchange, lock };

  bool writes_over(std::uint64_t old) const;
  std::uint64_t new_value(std::uint64_t old) const;

  Kind kind = Kind::load;
  void* address = nullptr;
  std::size_t size = 0;
  std::memory_order order = std::memory_order_relaxed;
  std::uint64_t operand = 0;
  std::uint64_t expected = 0;
  /// The order of an operation that does not write.
  std::memory_order failure_order = order;
};

/// What one thread has seen.
struct View {
  Event next_event() const { return past.next_of(thread); }
  Event add_event();
  /// Makes all that the other thread has done happen before this one's next event.
  void follow(View& other);

  int thread = 0;
  /// The events that happen before its next one.
  VectorClock past;
  /// The events that led to its next one, through relaxed operations too.
  VectorClock causes;
  /// Its past at its latest release fence.
  VectorClock released_by_fence;
  /// What its next acquire fence adds to its past.
  VectorClock acquired_by_fence;
};

class AtomicMemory {
 public:
  /// Stores are numbered in the order in which they are run.
  using Serial = std::uint32_t;

  void clear();

  /// The stores that the operation may read, or that a plain store may follow directly, as indices in the
  /// object's modification order. A store that is older than `oldest` is left out.
  const std::vector<std::size_t>& options_for(const View& view, const Operation& operation, Serial oldest);
  /// Returns the value of the chosen store. `choice` is what `for_each_overtaken` shows for the operation.
  std::uint64_t perform(View& view, const Operation& operation, std::size_t option, std::size_t choice);
  void fence(View& view, std::memory_order order);

  /// Shows the reads of the object that could have waited for a write that this thread makes now.
  template <class Visit>
  void for_each_overtaken(const View& view, const Operation& operation, Visit visit) {
    for (const Access& access : object_for(operation).accesses) {
      if (access.reads && !view.causes.contains(access.event)) {
        visit(access.choice);
      }
    }
  }

  /// A plain write has ended the atomic objects in these bytes.
  void forget(const void* address, std::size_t size);

  Serial next_serial() const { return next_serial_; }
  /// The time of the execution, which decides what `time_to_be_seen` has made visible.
  os::Nanoseconds now = 0;

 private:
  struct Store {
    std::uint64_t value = 0;
    Serial serial = 0;
    os::Nanoseconds time = 0;
    /// Whether it has read the store before it, so that no other may come between them.
    bool is_update = false;
    /// What an acquire of it adds to a thread's past.
    VectorClock released;
    VectorClock causes;
  };

  struct Access {
    Event event;
    /// Its place in the coherence order: 2n for the nth store, and 2n + 1 for a load of that.
    std::size_t rank = 0;
    bool reads = false;
    std::size_t choice = 0;
    /// The sequentially consistent fences that happen before this access, and those that happen after it.
    /// Both sets also hold the access itself if it is sequentially consistent.
    TotalOrder::Nodes before;
    TotalOrder::Nodes after;
  };

  /// The object's real memory holds the value of its last store.
  struct Object {
    void* address = nullptr;
    std::vector<Store> stores;
    std::vector<Access> accesses;
  };

  /// What an access at some rank would demand of the total order.
  struct Demands {
    TotalOrder::Nodes earlier;
    TotalOrder::Nodes later;
  };

  Object& object_for(const Operation& operation);
  std::size_t oldest_visible(const View& view, const Object& object) const;
  Demands demands_of(const View& view, const Object& object, std::size_t chosen, bool writes,
                     std::memory_order order) const;
  void add_store(Object& object, std::size_t index, const Store& store, std::size_t size);
  void add_to_total_order(const View& view, Event fence);

  /// Only the first `object_count_` are in use. The others keep their memory for the next execution.
  std::vector<Object> objects_;
  std::size_t object_count_ = 0;
  TotalOrder total_order_;
  Serial next_serial_ = 1;
  std::vector<std::size_t> options_;
};

}  // namespace ductile::memory_model
