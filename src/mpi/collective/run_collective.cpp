#include "mpi/collective/run_collective.hpp"

namespace ductile::mpi {
namespace {

Tag next_tag(Comm& comm, Persistence persistence) {
  return persistence == Persistence::once ? comm.sequence().next() : comm.sequence().next_persistent();
}

class CollectiveRequest final : public Request {
 public:
  CollectiveRequest(Comm& comm, Persistence persistence, PlanFunction plan)
      : Request(&comm), schedule_(comm.team(), next_tag(comm, persistence), &comm.scratch()) {
    if (persistence == Persistence::once) {
      schedule_.allow_early_sends();
    }
    plan(schedule_, comm.team());
  }

  void launch() override { schedule_.start(); }
  bool is_complete() const override { return schedule_.is_complete(); }
  bool is_lost() const override { return is_complete() && schedule_.is_abandoned(); }
  messaging::Awaited awaited() const override { return schedule_.awaited(); }

  void report(Status& /*status*/) override {
    if (const std::optional<Error> error = schedule_.error()) {
      throw Error(*error);
    }
  }

 private:
  Schedule schedule_;
};

}  // namespace

void submit_collective(Comm& comm, const Form& form, PlanFunction plan) {
  const Persistence persistence = form.is_persistent ? Persistence::persistent : Persistence::once;
  *form.request = comm.requests().submit<CollectiveRequest>(persistence, comm, persistence, plan);
}

}  // namespace ductile::mpi
