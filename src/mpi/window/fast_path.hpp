#pragma once

// The fast path for the usual transfers: the same predefined type and count on both sides, correct arguments,
// and a target in direct reach. Each does the whole call, or nothing and returns false.

#include <cstring>

#include "mpi/window/arguments.hpp"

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

/// Calls `work(exposed, offset, size)` with access to the endpoint. A dynamic window has the size 0, and so
/// never gets that far.
template <class Work>
bool try_on(const TargetBuffer& target, Win& win, Work work) {
  rma::Engine& engine = win.engine();
  const datatype::Layout& layout = target.type.layout();
  if (!engine.has_rank(target.rank) || !target.type.is_predefined() || !layout.is_contiguous(target.count)) {
    return false;
  }
  const rma::Target& member = engine.target(target.rank);
  Displacement size = 0;
  Displacement offset = 0;
  if (__builtin_mul_overflow(target.count, static_cast<Displacement>(layout.size()), &size) ||
      __builtin_mul_overflow(target.displacement, member.unit, &offset) || offset < 0 || size <= 0 ||
      size > static_cast<Displacement>(member.exposed.size) - offset) {
    return false;
  }
  const messaging::Access access(win.endpoint());
  return win.epochs().is_accessing(target.rank) && engine.is_direct(target.rank) && !engine.is_broken() &&
         work(member.exposed, offset, static_cast<Bytes>(size));
}

inline bool try_put(const OriginBuffer& origin, const TargetBuffer& target, Win& win) {
  return is_usual(origin, target) &&
         try_on(target, win, [&](const rma::ExposedMemory& exposed, Displacement offset, Bytes size) {
           move_bytes(exposed.at(offset), datatype::displaced(origin.address, 0), size);
           win.engine().note_store();
           return true;
         });
}

inline bool try_get(const OriginBuffer& origin, const TargetBuffer& target, Win& win) {
  return is_usual(origin, target) &&
         try_on(target, win, [&](const rma::ExposedMemory& exposed, Displacement offset, Bytes size) {
           move_bytes(datatype::displaced(origin.address, 0), exposed.at(offset), size);
           return true;
         });
}

/// `operands` is called with the size of the target, once the call is known to be a usual one.
template <class UpdateOperands>
bool try_update(ReduceOp operation, bool compares, const TargetBuffer& target, Win& win,
                UpdateOperands operands) {
  return try_on(target, win, [&](const rma::ExposedMemory& exposed, Displacement offset, Bytes size) {
    win.engine().note_store();
    const rma::Accumulator& accumulator =
        win.engine().accumulator_for({operation, *target.type.layout().element_type(), compares});
    return accumulator.is_defined() && size <= rma::step_limit &&
           exposed.try_update(win.engine().rank(), accumulator, offset, size, operands(size));
  });
}

inline bool try_accumulate(const OriginBuffer& origin, const TargetBuffer& target, const Op& op, Win& win) {
  const ReduceOp operation = op.operation().value_or(ReduceOp::no_op);
  return operation != ReduceOp::no_op && is_usual(origin, target) &&
         try_update(operation, false, target, win,
                    [&](Bytes) { return rma::UpdateOperands{datatype::displaced(origin.address, 0)}; });
}

inline bool try_fetch_and_op(const void* origin, void* result, const TargetBuffer& target, const Op& op,
                             Win& win) {
  const bool has_operand = op.operation() != ReduceOp::no_op;
  OperandCopies operand;
  return op.operation() && is_ordinary(result) && (!has_operand || is_ordinary(origin)) &&
         try_update(*op.operation(), false, target, win, [&](Bytes size) {
           copy_bytes(operand.data(), datatype::displaced(origin, 0),
                      has_operand ? std::min(size, rma::largest_element) : 0);
           return rma::UpdateOperands{operand.data(), static_cast<std::byte*>(result)};
         });
}

inline bool try_compare_and_swap(const void* origin, const void* compare, void* result,
                                 const TargetBuffer& target, Win& win) {
  const std::optional<datatype::ElementType> element = target.type.layout().element_type();
  OperandCopies operands;
  return element && is_comparable(*element) && is_ordinary(origin) && is_ordinary(compare) &&
         is_ordinary(result) && try_update(ReduceOp::replace, true, target, win, [&](Bytes size) {
           size = std::min(size, rma::largest_element);
           copy_bytes(operands.data(), datatype::displaced(origin, 0), size);
           copy_bytes(operands.data() + size, datatype::displaced(compare, 0), size);
           return rma::UpdateOperands{operands.data(), static_cast<std::byte*>(result)};
         });
}

}  // namespace fast_path
}  // namespace ductile::mpi
