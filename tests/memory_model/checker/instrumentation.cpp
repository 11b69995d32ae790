// The functions that GCC's -fsanitize=thread calls for each access to memory. They stand in for libtsan.

#include <cstdint>
#include <cstring>

#include "checker/explorer.hpp"

namespace ductile::memory_model {
namespace {

using Kind = Operation::Kind;

void note_access(const void* address, std::size_t size, bool writes, void* caller) {
  if (const Explorer::Entry explorer; explorer.is_from_thread()) {
    explorer->access(address, size, writes, site_of(caller));
  }
}

template <class Word>
Word perform_on(Word* word, Kind kind, void* caller, int order, Word operand = 0, Word expected = 0,
                int failure_order = -1) {
  const Operation operation{kind,
                            word,
                            sizeof(Word),
                            std::memory_order{order},
                            operand,
                            expected,
                            std::memory_order{failure_order >= 0 ? failure_order : order}};
  if (const Explorer::Entry explorer; explorer.is_from_thread()) {
    return static_cast<Word>(explorer->perform(operation, site_of(caller)));
  }
  const Word old = *word;
  if (operation.writes_over(old)) {
    *word = static_cast<Word>(operation.new_value(old));
  }
  return old;
}

template <class Word>
bool compare_exchange(Word* word, Word* expected, Word desired, int order, int failure_order, void* caller) {
  const Word old = perform_on(word, Kind::compare_exchange, caller, order, desired, *expected, failure_order);
  if (old == *expected) {
    return true;
  }
  note_access(expected, sizeof old, true, caller);
  *expected = old;
  return false;
}

}  // namespace

#define CALLER __builtin_return_address(0)

#define DEFINE_ACCESSES(size)                  \
  void __tsan_read##size(void* address) {      \
    note_access(address, size, false, CALLER); \
  }                                            \
  void __tsan_write##size(void* address) {     \
    note_access(address, size, true, CALLER);  \
  }

#define WORD(bits) std::uint##bits##_t

#define DEFINE_UPDATE(bits, name, kind, sign)                                                 \
  WORD(bits) __tsan_atomic##bits##_##name(WORD(bits) * word, WORD(bits) operand, int order) { \
    return perform_on<WORD(bits)>(word, Kind::kind, CALLER, order, (sign)*operand);           \
  }

#define DEFINE_COMPARE_EXCHANGE(bits, strength)                                                              \
  bool __tsan_atomic##bits##_compare_exchange_##strength(WORD(bits) * word, WORD(bits) * expected,           \
                                                         WORD(bits) desired, int order, int failure_order) { \
    return compare_exchange(word, expected, desired, order, failure_order, CALLER);                          \
  }

#define DEFINE_ATOMICS(bits)                                                         \
  WORD(bits) __tsan_atomic##bits##_load(WORD(bits) * word, int order) {              \
    return perform_on(word, Kind::load, CALLER, order);                              \
  }                                                                                  \
  void __tsan_atomic##bits##_store(WORD(bits) * word, WORD(bits) value, int order) { \
    perform_on(word, Kind::store, CALLER, order, value);                             \
  }                                                                                  \
  DEFINE_UPDATE(bits, exchange, exchange, 1)                                         \
  DEFINE_UPDATE(bits, fetch_add, add, 1)                                             \
  DEFINE_UPDATE(bits, fetch_sub, add, -1)                                            \
  DEFINE_UPDATE(bits, fetch_and, bitwise_and, 1)                                     \
  DEFINE_UPDATE(bits, fetch_or, bitwise_or, 1)                                       \
  DEFINE_COMPARE_EXCHANGE(bits, strong)                                              \
  DEFINE_COMPARE_EXCHANGE(bits, weak)

extern "C" {

DEFINE_ACCESSES(1)
DEFINE_ACCESSES(2)
DEFINE_ACCESSES(4)
DEFINE_ACCESSES(8)
DEFINE_ACCESSES(16)
DEFINE_ATOMICS(8)
DEFINE_ATOMICS(32)
DEFINE_ATOMICS(64)

void __tsan_init() {}

void __tsan_read_range(void* address, std::size_t size) {
  note_access(address, size, false, CALLER);
}

void __tsan_write_range(void* address, std::size_t size) {
  note_access(address, size, true, CALLER);
}

void __tsan_vptr_update(void** address, void* /*table*/) {
  note_access(address, sizeof *address, true, CALLER);
}

void __tsan_atomic_thread_fence(int order) {
  if (const Explorer::Entry explorer; explorer.is_from_thread()) {
    explorer->fence(std::memory_order{order}, site_of(CALLER));
  }
}

void __tsan_atomic_signal_fence(int /*order*/) {
  if (const Explorer::Entry explorer; explorer.is_from_thread()) {
    explorer->compiler_fence(site_of(CALLER));
  }
}

}  // extern "C"

}  // namespace ductile::memory_model
