#pragma once

#include <optional>
#include <utility>

#include "datatype/kernels/reduction.hpp"
#include "mpi/binding/callbacks.hpp"
#include "mpi/object/object_table.hpp"

namespace ductile::mpi {

class Op final : public Object {
 public:
  explicit Op(datatype::Operation predefined)
      : Object(Kind::op),
        operation_(predefined),
        is_commutative_(predefined != datatype::Operation::replace &&
                        predefined != datatype::Operation::no_op) {}

  Op(UserFunction function, bool is_commutative)
      : Object(Kind::op), is_commutative_(is_commutative), function_(std::move(function)) {}

  /// Nothing for an operation of the program's.
  std::optional<datatype::Operation> operation() const { return operation_; }
  const UserFunction& function() const { return function_; }
  bool is_commutative() const { return is_commutative_; }

 private:
  std::optional<datatype::Operation> operation_;
  bool is_commutative_;
  UserFunction function_{};
};

void add_predefined_ops(ObjectTable& objects);

void op_create(UserFunction user_fn, bool commute, HandleOf<Op>& op);
void op_free(HandleOf<Op>& op);
void op_commutative(const Op& op, bool& commute);

}  // namespace ductile::mpi
