#include "mpi/collective/op.hpp"

#include "mpi/object/handles.hpp"

namespace ductile::mpi {

void add_predefined_ops(ObjectTable& objects) {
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

void op_create(UserOpCallback user_fn, bool commute, HandleOf<Op>& op) {
  op = publish(make_ref<Op>(std::move(user_fn), commute));
}

void op_free(HandleOf<Op>& op) {
  require_not_predefined(resolve(op, "op"), "op");
  retire(op, "op");
}

void op_commutative(const Op& op, bool& commute) {
  commute = op.is_commutative();
}

}  // namespace ductile::mpi
