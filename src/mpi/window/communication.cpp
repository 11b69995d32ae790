#include "mpi/window/communication.hpp"

#include "mpi/request/finished.hpp"
#include "mpi/window/arguments.hpp"
#include "mpi/window/fast_path.hpp"
#include "mpi/window/fences.hpp"

namespace ductile::mpi {
namespace {

using datatype::ReduceOp;

/// A fetch whose answers may still be on their way.
class FetchRequest final : public Request {
 public:
  FetchRequest(Win& win, Rank rank, Ref<rma::Completion> completion)
      : Request(&win),
        process_(win.engine().target(rank).process),
        rank_(rank),
        completion_(std::move(completion)) {}

  void launch() override {}
  bool is_complete() const override { return completion_->missing == 0; }
  bool is_lost() const override { return is_complete() && completion_->error == ErrorClass::proc_failed; }
  messaging::Awaited awaited() const override { return {.peer = process_}; }

  void report(Status& /*status*/) override {
    if (completion_->error == ErrorClass::proc_failed) {
      rma::fail_broken();
    }
    if (completion_->error != ErrorClass::success) {
      rma::fail_not_attached(rank_);
    }
  }

 private:
  ProcessId process_;
  Rank rank_;
  Ref<rma::Completion> completion_;
};

HandleOf<Request> finished_request(Win& win) {
  return win.comm().requests().submit<FinishedRequest>(Persistence::once, &win);
}

[[gnu::noinline]] void perform(Win& win, const TargetBuffer& target, rma::RmaTransfer transfer,
                               rma::Completion* completion = nullptr) {
  if (!win.is_real_rank(target.rank, "target_rank")) {
    return;
  }
  win.engine().enter([&] { win.epochs().note_access(target.rank); });
  if (transfer.size != 0) {
    locate(transfer, win, target);
    win.engine().carry_out(target.rank, transfer, completion);
  }
}

HandleOf<Request> perform_with_request(Win& win, const TargetBuffer& target,
                                       const rma::RmaTransfer& transfer) {
  const auto completion = make_ref<rma::Completion>();
  perform(win, target, transfer, completion.get());
  // The request of a direct get is complete at once, and waiting for it runs no fence.
  complete_direct_gets();
  if (target.rank == constant::proc_null) {
    return finished_request(win);
  }
  return win.comm().requests().submit<FetchRequest>(Persistence::once, win, target.rank, completion);
}

const Datatype& origin_type_for(const Op& op, Count count, HandleOf<Datatype> type) {
  const bool is_ignored = op.operation() == ReduceOp::no_op || (count == 0 && type.is_null());
  return resolve(is_ignored ? HandleOf<Datatype>{constant::byte} : type, "origin_datatype");
}

[[gnu::noinline]] void fetch_and_op_in_full(const void* origin, void* result, const TargetBuffer& target,
                                            const Op& op, Win& win) {
  require_one_element(target.type);
  rma::RmaTransfer transfer = checked_fetch({origin, 1, target.type}, {result, 1, target.type}, target, op);
  OperandCopies operand;
  transfer.source.read(0, {operand.data(), transfer.source.size()});
  transfer.source = {operand.data(), transfer.source.size()};
  perform(win, target, transfer);
}

[[gnu::noinline]] void compare_and_swap_in_full(const void* origin, const void* compare, void* result,
                                                const TargetBuffer& target, Win& win) {
  require_comparable(target.type);
  const Op& replace = resolve(HandleOf<Op>{constant::replace}, "op");
  rma::RmaTransfer transfer =
      checked_fetch({origin, 1, target.type}, {result, 1, target.type}, target, replace);
  OperandCopies operands;
  transfer.source.read(0, {operands.data(), transfer.size});
  checked_buffer(compare, 1, target.type, {"compare_addr", "the count"})
      .read(0, {operands.data() + transfer.size, transfer.size});
  transfer.source = {operands.data(), 2 * transfer.size};
  transfer.update.compares = true;
  perform(win, target, transfer);
}

}  // namespace

[[gnu::flatten]] void put(const void* origin, Count origin_count, const Datatype& origin_type, Rank rank,
                          Count displacement, Count target_count, const Datatype& target_type, Win& win) {
  const OriginBuffer source{origin, origin_count, origin_type};
  const TargetBuffer target{rank, displacement, target_count, target_type};
  if (!fast_path::try_put(source, target, win)) [[unlikely]] {
    perform(win, target, checked_put(source, target));
  }
}

void rput(const void* origin, Count origin_count, const Datatype& origin_type, Rank rank, Count displacement,
          Count target_count, const Datatype& target_type, Win& win, HandleOf<Request>& request) {
  put(origin, origin_count, origin_type, rank, displacement, target_count, target_type, win);
  request = finished_request(win);
}

[[gnu::flatten]] void get(void* origin, Count origin_count, const Datatype& origin_type, Rank rank,
                          Count displacement, Count target_count, const Datatype& target_type, Win& win) {
  const OriginBuffer result{origin, origin_count, origin_type};
  const TargetBuffer target{rank, displacement, target_count, target_type};
  if (!fast_path::try_get(result, target, win)) [[unlikely]] {
    perform(win, target, checked_get(result, target));
  }
}

void rget(void* origin, Count origin_count, const Datatype& origin_type, Rank rank, Count displacement,
          Count target_count, const Datatype& target_type, Win& win, HandleOf<Request>& request) {
  const OriginBuffer result{origin, origin_count, origin_type};
  const TargetBuffer target{rank, displacement, target_count, target_type};
  request = fast_path::try_get(result, target, win)
                ? finished_request(win)
                : perform_with_request(win, target, checked_get(result, target));
}

[[gnu::flatten]] void accumulate(const void* origin, Count origin_count, const Datatype& origin_type,
                                 Rank rank, Count displacement, Count target_count,
                                 const Datatype& target_type, const Op& op, Win& win) {
  const OriginBuffer source{origin, origin_count, origin_type};
  const TargetBuffer target{rank, displacement, target_count, target_type};
  if (!fast_path::try_accumulate(source, target, op, win)) [[unlikely]] {
    perform(win, target, checked_accumulation(source, target, op));
  }
}

void raccumulate(const void* origin, Count origin_count, const Datatype& origin_type, Rank rank,
                 Count displacement, Count target_count, const Datatype& target_type, const Op& op, Win& win,
                 HandleOf<Request>& request) {
  accumulate(origin, origin_count, origin_type, rank, displacement, target_count, target_type, op, win);
  request = finished_request(win);
}

void get_accumulate(const void* origin, Count origin_count, HandleOf<Datatype> origin_type, void* result,
                    Count result_count, const Datatype& result_type, Rank rank, Count displacement,
                    Count target_count, const Datatype& target_type, const Op& op, Win& win) {
  const OriginBuffer source{origin, origin_count, origin_type_for(op, origin_count, origin_type)};
  const TargetBuffer target{rank, displacement, target_count, target_type};
  perform(win, target, checked_fetch(source, {result, result_count, result_type}, target, op));
}

void rget_accumulate(const void* origin, Count origin_count, HandleOf<Datatype> origin_type, void* result,
                     Count result_count, const Datatype& result_type, Rank rank, Count displacement,
                     Count target_count, const Datatype& target_type, const Op& op, Win& win,
                     HandleOf<Request>& request) {
  const OriginBuffer source{origin, origin_count, origin_type_for(op, origin_count, origin_type)};
  const TargetBuffer target{rank, displacement, target_count, target_type};
  request = perform_with_request(win, target,
                                 checked_fetch(source, {result, result_count, result_type}, target, op));
}

[[gnu::flatten]] void fetch_and_op(const void* origin, void* result, const Datatype& type, Rank rank,
                                   Count displacement, const Op& op, Win& win) {
  if (!fast_path::try_fetch_and_op(origin, result, {rank, displacement, 1, type}, op, win)) [[unlikely]] {
    fetch_and_op_in_full(origin, result, {rank, displacement, 1, type}, op, win);
  }
}

[[gnu::flatten]] void compare_and_swap(const void* origin, const void* compare, void* result,
                                       const Datatype& type, Rank rank, Count displacement, Win& win) {
  if (!fast_path::try_compare_and_swap(origin, compare, result, {rank, displacement, 1, type}, win))
      [[unlikely]] {
    compare_and_swap_in_full(origin, compare, result, {rank, displacement, 1, type}, win);
  }
}

}  // namespace ductile::mpi
