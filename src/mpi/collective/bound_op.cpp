#include "mpi/collective/bound_op.hpp"

#include <algorithm>

#include "datatype/constructors.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {
namespace {

/// Keeps a datatype's handle valid for a callback, which may ask about it after the program has freed it.
class LentHandle : Pinned {
 public:
  explicit LentHandle(Datatype& type) : type_(type), was_freed_(!type.is_published()) {
    if (was_freed_) {
      publish(type_);
    }
  }

  ~LentHandle() {
    if (was_freed_) {
      ObjectTable::retire(type_);
    }
  }

  HandleOf<Datatype> get() const { return {type_.handle()}; }

 private:
  Datatype& type_;
  bool was_freed_;
};

class BoundFunction final : public collective::UserFunction {
 public:
  BoundFunction(const Op& op, Datatype& type) : op_(&op), type_(&type) {}

  void apply(const std::byte* in, std::byte* inout, Count count) const override {
    const mpi::UserOpCallback& function = op_->function();
    const LentHandle handle(*type_);
    for (Count done = 0; done < count;) {
      const Count piece = std::min(count - done, function.max_count);
      const Displacement offset = done * type_->layout().extent();
      function.call(datatype::displaced(in, offset), datatype::displaced(inout, offset), piece, handle.get());
      done += piece;
    }
  }

 private:
  Ref<const Op> op_;
  Ref<Datatype> type_;
};

[[noreturn, gnu::cold]] void fail_unfit(const Op& op, const Datatype& type) {
  const char* name = constant::name_of(op.handle());
  if (!op.is_commutative()) {
    fail(ErrorClass::op, "op is {}, which is only for one-sided accumulation", name);
  }
  if (type.is_predefined()) {
    fail(ErrorClass::op, "op is {}, which is not defined for the datatype {}", name,
         constant::name_of(type.handle()));
  }
  fail(ErrorClass::op, "op is {}, and datatype is {:#x}, which {}", name, number(type.handle()),
       type.layout().element_type() ? "consists of a type that it is not defined for"
                                    : "does not consist of one predefined type");
}

}  // namespace

collective::Reduction BoundOp::bind_kernel(const Op& op, const Datatype& type) {
  const datatype::Layout& layout = type.layout();
  const std::optional<datatype::ElementType> element_type = layout.element_type();
  const datatype::Kernel kernel =
      element_type ? datatype::find_kernel(*op.operation(), *element_type) : nullptr;
  // Of the predefined operations, only MPI_REPLACE and MPI_NO_OP do not commute.
  if (!op.is_commutative() || (kernel == nullptr && layout.size() != 0)) [[unlikely]] {
    fail_unfit(op, type);
  }
  if (type.is_predefined() || layout.size() == 0) [[likely]] {
    return {kernel, layout, layout, *op.operation()};
  }
  const datatype::LayoutRef element = datatype::predefined(*element_type);
  made_ = element;
  return {kernel, layout, *element, *op.operation()};
}

collective::Reduction BoundOp::bind_function(const Op& op, Datatype& type) {
  const auto function = make_ref<BoundFunction>(op, type);
  made_ = function;
  return {*function, type.layout(), op.is_commutative()};
}

}  // namespace ductile::mpi
