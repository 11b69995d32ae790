#pragma once

#include <optional>
#include <utility>

#include "datatype/kernels/reduction.hpp"
#include "mpi/binding/callbacks.hpp"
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

void add_predefined_ops(ObjectTable& objects);

void op_create(UserOpCallback user_fn, bool commute, HandleOf<Op>& op);
void op_free(HandleOf<Op>& op);
void op_commutative(const Op& op, bool& commute);

}  // namespace ductile::mpi
