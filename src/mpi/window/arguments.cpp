#include "mpi/window/arguments.hpp"

namespace ductile::mpi {
namespace {

using datatype::ElementType;
using rma::Opcode;
using rma::RmaTransfer;

constexpr BufferNames origin_names{"origin_addr", "origin_count", "origin_datatype"};
constexpr BufferNames result_names{"result_addr", "result_count", "result_datatype"};
constexpr BufferNames target_names{"target_disp", "target_count", "target_datatype"};

std::string name_of_type(const Datatype& type) {
  return type.is_predefined() ? constant::name_of(type.handle())
                              : fmt::format("{:#x}", number(type.handle()));
}

ElementType only_element_of(const Datatype& type, const char* argument) {
  const std::optional<ElementType> element = type.layout().element_type();
  if (!element) {
    fail(ErrorClass::type, "{} is {}, which does not consist of one predefined type", argument,
         name_of_type(type));
  }
  return *element;
}

/// Programs mix names such as MPI_LONG, MPI_INT64_T and MPI_UINT64_T for one variable.
bool are_stored_alike(ElementType one, ElementType other) {
  if (one == other || datatype::pair_members(one) || datatype::pair_members(other)) {
    return one == other;
  }
  const auto is_integer = [](const datatype::ElementFormat& storage) {
    return storage.encoding == datatype::Encoding::signed_integer ||
           storage.encoding == datatype::Encoding::unsigned_integer;
  };
  const datatype::ElementFormat left = datatype::format_of(one);
  const datatype::ElementFormat right = datatype::format_of(other);
  return is_integer(left) && is_integer(right) && left.size() == right.size();
}

void require_same_elements(const Datatype& type, const BufferNames& names, const Datatype& target_type) {
  if (&type != &target_type &&
      !are_stored_alike(only_element_of(type, names.type), only_element_of(target_type, target_names.type))) {
    fail(ErrorClass::type, "{} is {} and target_datatype is {}, which consist of different predefined types",
         names.type, name_of_type(type), name_of_type(target_type));
  }
}

datatype::Buffer checked(const OriginBuffer& buffer, const BufferNames& names) {
  return checked_buffer(buffer.address, buffer.count, buffer.type, names);
}

Bytes checked_size(const TargetBuffer& target) {
  Count size = 0;
  if (!target.type.is_committed() ||
      __builtin_mul_overflow(target.count, target.type.layout().size(), &size)) {
    check_unusual_buffer(nullptr, target.count, target.type, target_names);
  }
  return static_cast<Bytes>(size);
}

/// As in a message, data may be shorter than the buffer that it goes to.
void require_fit(const char* from, Bytes size, const char* to, Bytes room) {
  if (size > room) {
    fail(ErrorClass::truncate, "the {} buffer has {} bytes, and the {} buffer only {}", from, size, to, room);
  }
}

datatype::ReduceOp predefined_operation(const Op& op) {
  if (!op.operation()) {
    fail(ErrorClass::op, "op is {:#x}, and one-sided calls take only predefined operations",
         number(op.handle()));
  }
  return *op.operation();
}

rma::Update checked_update(const Op& op, const Datatype& type) {
  const rma::Update update{predefined_operation(op), only_element_of(type, target_names.type)};
  if (datatype::find_kernel(update.operation, update.element) == nullptr) {
    fail(ErrorClass::op, "op is {}, which is not defined for the datatype {}", constant::name_of(op.handle()),
         name_of_type(type));
  }
  return update;
}

[[noreturn]] void fail_outside_window(const Win& win, const TargetBuffer& target) {
  if (win.attached() != nullptr) {
    rma::fail_not_attached(target.rank);
  }
  if (target.displacement < 0) {
    fail(ErrorClass::disp, "target_disp is {}, and must not be negative", target.displacement);
  }
  const rma::Target& member = win.engine().target(target.rank);
  fail(
      ErrorClass::rma_range,
      "target_disp is {}, and {} elements of {} from there reach outside the window of rank {}, which has {} "
      "bytes in units of {}",
      target.displacement, target.count, name_of_type(target.type), target.rank, member.exposed.size,
      member.unit);
}

}  // namespace

RmaTransfer checked_put(const OriginBuffer& origin, const TargetBuffer& target) {
  const datatype::Buffer source = checked(origin, origin_names);
  require_fit("origin", source.size(), "target", checked_size(target));
  return {.opcode = Opcode::put, .size = source.size(), .source = source};
}

RmaTransfer checked_get(const OriginBuffer& origin, const TargetBuffer& target) {
  const datatype::Buffer result = checked(origin, origin_names);
  const Bytes size = checked_size(target);
  require_fit("target", size, "origin", result.size());
  return {.opcode = Opcode::get, .size = size, .result = result};
}

RmaTransfer checked_accumulation(const OriginBuffer& origin, const TargetBuffer& target, const Op& op) {
  if (predefined_operation(op) == datatype::ReduceOp::no_op) {
    fail(ErrorClass::op, "op is MPI_NO_OP, which is only for the calls that fetch");
  }
  RmaTransfer transfer = checked_put(origin, target);
  transfer.opcode = Opcode::update;
  if (transfer.size != 0) {
    transfer.update = checked_update(op, target.type);
    require_same_elements(origin.type, origin_names, target.type);
  }
  return transfer;
}

RmaTransfer checked_fetch(const OriginBuffer& origin, const OriginBuffer& result, const TargetBuffer& target,
                          const Op& op) {
  RmaTransfer transfer{.size = checked_size(target)};
  if (predefined_operation(op) != datatype::ReduceOp::no_op) {
    const Bytes size = transfer.size;
    transfer = checked_accumulation(origin, target, op);
    require_fit("target", size, "origin", transfer.size);
  } else if (transfer.size != 0) {
    transfer.update = checked_update(op, target.type);
  }
  transfer.opcode = Opcode::fetch_and_update;
  transfer.result = checked(result, result_names);
  require_fit("target", transfer.size, "result", transfer.result.size());
  if (transfer.size != 0) {
    require_same_elements(result.type, result_names, target.type);
  }
  return transfer;
}

void locate(RmaTransfer& transfer, const Win& win, const TargetBuffer& target) {
  const datatype::Layout& layout = target.type.layout();
  const rma::Target& member = win.engine().target(target.rank);
  Displacement base = 0;
  rma::Runs elements{0, static_cast<Bytes>(layout.true_extent()), target.count, layout.extent()};
  if (__builtin_mul_overflow(target.displacement, member.unit, &base) ||
      __builtin_add_overflow(base, layout.true_lower_bound(), &elements.offset) ||
      !(win.attached() != nullptr ? elements.span().has_value()
                                  : base >= 0 && elements.lie_within(member.exposed.size))) {
    fail_outside_window(win, target);
  }
  const bool is_contiguous = layout.is_contiguous(target.count);
  transfer.offset = is_contiguous ? elements.offset : base;
  transfer.layout = is_contiguous ? nullptr : &layout;
}

void require_one_element(const Datatype& type) {
  if (!type.is_permanent() || !type.layout().element_type()) {
    fail(ErrorClass::type, "datatype is {}, which is no predefined type of data", name_of_type(type));
  }
}

void require_comparable(const Datatype& type) {
  require_one_element(type);
  if (!is_comparable(*type.layout().element_type())) {
    fail(ErrorClass::type, "datatype is {}, which is no integer, logical or byte type", name_of_type(type));
  }
}

}  // namespace ductile::mpi
