#pragma once

// The fast path for the usual transfers: the same predefined type and count on both sides, correct arguments,
// and a target in direct reach. Each does the whole call, or nothing and returns false.

#include <cstring>

#include "mpi/window/arguments.hpp"
#include "mpi/window/fences.hpp"

namespace ductile::mpi {

/// Operands of one element are copied first, because programs pass one variable as operand and result.
using OperandCopies = std::array<std::byte, 2 * rma::largest_element>;

namespace fast_path {

using datatype::ReduceOp;

/// A rank may be its own target, so the two may overlap.
inline void move_bytes(std::byte* to, const std::byte* from, Bytes size) {
  if (size == 8 || size == 4) {
    size == 8 ? std::memmove(to, from, 8) : std::memmove(to, from, 4);
  } else if (size <= 2 * kibibyte) {
    std::memmove(to, from, size);
  } else {
    datatype::copy({from, size}, {to, size}, size);
  }
}

inline bool is_ordinary(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) > automatic_buffer_address;
}

inline bool is_usual(const OriginBuffer& own, const TargetBuffer& target) {
  return &own.type == &target.type && own.count == target.count && is_ordinary(own.address);
}

/// The first of `size` bytes at that target, if the caller may work on them now, or else null. The caller has
/// access to the endpoint. A dynamic window has the size 0, and so gives null.
inline std::byte* direct_address(Win& win, Rank rank, Count displacement, Displacement size) {
  const rma::Engine& engine = win.engine();
  if (!engine.has_rank(rank)) [[unlikely]] {
    return nullptr;
  }
  const rma::Target& member = engine.target(rank);
  Displacement offset = 0;
  if (__builtin_mul_overflow(displacement, member.unit, &offset) || offset < 0 || size <= 0 ||
      size > static_cast<Displacement>(member.exposed.size) - offset || !win.epochs().is_accessing(rank) ||
      !engine.is_direct(rank) || engine.is_broken()) [[unlikely]] {
    return nullptr;
  }
  return member.exposed.at(offset);
}

/// Calls `work(address, size)` for the target's bytes, with access to the endpoint.
template <class Work>
bool try_on(const TargetBuffer& target, Win& win, Work work) {
  const datatype::Layout& layout = target.type.layout();
  Displacement size = 0;
  if (!target.type.is_predefined() || !layout.is_contiguous(target.count) ||
      __builtin_mul_overflow(target.count, static_cast<Displacement>(layout.size()), &size)) {
    return false;
  }
  const messaging::Access access(win.endpoint());
  std::byte* address = direct_address(win, target.rank, target.displacement, size);
  return address != nullptr && work(address, static_cast<Bytes>(size));
}

inline bool try_put(const OriginBuffer& origin, const TargetBuffer& target, Win& win) {
  return is_usual(origin, target) && try_on(target, win, [&](std::byte* address, Bytes size) {
           move_bytes(address, datatype::displaced(origin.address, 0), size);
           win.engine().note_store();
           return true;
         });
}

inline bool try_get(const OriginBuffer& origin, const TargetBuffer& target, Win& win) {
  return is_usual(origin, target) && try_on(target, win, [&](std::byte* address, Bytes size) {
           move_bytes(datatype::displaced(origin.address, 0), address, size);
           return true;
         });
}

/// Updates bytes that `direct_address` has given.
inline bool try_update(const rma::Update& update, Rank rank, std::byte* address, Bytes size,
                       rma::UpdateOperands operands, Win& win) {
  rma::Engine& engine = win.engine();
  engine.note_store();
  const rma::Accumulator& accumulator = engine.accumulator_for(update);
  const rma::ExposedMemory& exposed = engine.target(rank).exposed;
  return accumulator.is_defined() && size <= rma::step_limit &&
         exposed.try_update(engine.rank(), accumulator, address - exposed.base, size, operands);
}

inline bool try_accumulate(const OriginBuffer& origin, const TargetBuffer& target, const Op& op, Win& win) {
  const ReduceOp operation = op.operation().value_or(ReduceOp::no_op);
  return operation != ReduceOp::no_op && is_usual(origin, target) &&
         try_on(target, win, [&](std::byte* address, Bytes size) {
           return try_update({operation, *target.type.layout().element_type()}, target.rank, address, size,
                             {datatype::displaced(origin.address, 0)}, win);
         });
}

/// For one element of a predefined type, which `direct_address` has given.
inline bool try_fetch_and_op_at(const void* origin, void* result, const Datatype& type, Rank rank,
                                std::byte* address, const Op& op, Win& win) {
  const bool has_operand = op.operation() != ReduceOp::no_op;
  if (!op.operation() || !is_ordinary(result) || (has_operand && !is_ordinary(origin))) [[unlikely]] {
    return false;
  }
  const Bytes size = type.layout().size();
  OperandCopies operand;
  copy_bytes(operand.data(), datatype::displaced(origin, 0),
             has_operand ? std::min(size, rma::largest_element) : 0);
  return try_update({*op.operation(), *type.layout().element_type()}, rank, address, size,
                    {operand.data(), static_cast<std::byte*>(result)}, win);
}

inline bool try_fetch_and_op(const void* origin, void* result, const TargetBuffer& target, const Op& op,
                             Win& win) {
  return try_on(target, win, [&](std::byte* address, Bytes /*size*/) {
    return try_fetch_and_op_at(origin, result, target.type, target.rank, address, op, win);
  });
}

inline bool try_compare_and_swap(const void* origin, const void* compare, void* result,
                                 const TargetBuffer& target, Win& win) {
  const std::optional<datatype::ElementType> element = target.type.layout().element_type();
  OperandCopies operands;
  return element && is_comparable(*element) && is_ordinary(origin) && is_ordinary(compare) &&
         is_ordinary(result) && try_on(target, win, [&](std::byte* address, Bytes size) {
           size = std::min(size, rma::largest_element);
           copy_bytes(operands.data(), datatype::displaced(origin, 0), size);
           copy_bytes(operands.data() + size, datatype::displaced(compare, 0), size);
           return try_update({ReduceOp::replace, *element, true}, target.rank, address, size,
                             {operands.data(), static_cast<std::byte*>(result)}, win);
         });
}

/// A flush with nothing to wait for. The caller has access to the endpoint.
inline bool try_flush(Rank rank, Win& win) {
  rma::Engine& engine = win.engine();
  if (!engine.has_rank(rank) || !win.epochs().is_locked(rank) || !engine.is_quiet(rank) ||
      engine.is_broken() || !engine.try_skip_progress()) [[unlikely]] {
    return false;
  }
  engine.take_need_of_fence() ? complete_direct_transfers() : complete_direct_gets();
  return true;
}

}  // namespace fast_path
}  // namespace ductile::mpi
