#pragma once

#include <optional>
#include <utility>

#include "datatype/kernels/reduction.hpp"
#include "mpi/binding/callbacks.hpp"
#include "mpi/object/handles.hpp"
#include "mpi/object/object_table.hpp"

namespace ductile::mpi {

class Op final : public Object {
 public:
  explicit Op(datatype::ReduceOp predefined)
      : Object(Kind::op),
        operation_(predefined),
        is_commutative_(predefined != datatype::ReduceOp::replace &&
                        predefined != datatype::ReduceOp::no_op) {}

  Op(UserOpCallback function, bool is_commutative)
      : Object(Kind::op), is_commutative_(is_commutative), function_(std::move(function)) {}

  /// Nothing for an operation of the program's.
  std::optional<datatype::ReduceOp> operation() const { return operation_; }
  const UserOpCallback& function() const { return function_; }
  bool is_commutative() const { return is_commutative_; }

 private:
  std::optional<datatype::ReduceOp> operation_;
  bool is_commutative_;
  UserOpCallback function_{};
};

inline void add_predefined_ops(ObjectTable& objects) {
  using datatype::ReduceOp;
  constexpr std::pair<Handle, ReduceOp> operations[] = {
      {constant::max, ReduceOp::max},
      {constant::min, ReduceOp::min},
      {constant::sum, ReduceOp::sum},
      {constant::prod, ReduceOp::product},
      {constant::land, ReduceOp::logical_and},
      {constant::lor, ReduceOp::logical_or},
      {constant::lxor, ReduceOp::logical_xor},
      {constant::band, ReduceOp::bitwise_and},
      {constant::bor, ReduceOp::bitwise_or},
      {constant::bxor, ReduceOp::bitwise_xor},
      {constant::minloc, ReduceOp::min_location},
      {constant::maxloc, ReduceOp::max_location},
      {constant::replace, ReduceOp::replace},
      {constant::no_op, ReduceOp::no_op},
  };
  for (const auto& [handle, operation] : operations) {
    objects.add_predefined(handle, *new Op(operation));
  }
}

inline void op_create(UserOpCallback user_fn, bool commute, HandleOf<Op>& op) {
  op = publish(make_ref<Op>(std::move(user_fn), commute));
}

inline void op_free(HandleOf<Op>& op) {
  require_not_predefined(resolve(op, "op"), "op");
  retire(op, "op");
}

inline void op_commutative(const Op& op, bool& commute) {
  commute = op.is_commutative();
}

}  // namespace ductile::mpi
