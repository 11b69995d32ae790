#include "mpi/point_to_point/probe.hpp"

#include <optional>

#include "messaging/wait.hpp"
#include "mpi/point_to_point/message.hpp"
#include "mpi/point_to_point/operations.hpp"

namespace ductile::mpi {
namespace {

using messaging::Access;

class Probe {
 public:
  /// With `message`, the probe takes what it finds out of matching and stores its handle there.
  Probe(Rank source, Tag tag, Comm& comm, StatusSink sink, HandleOf<Message>* message = nullptr)
      : comm_(&comm), pattern_(checked_pattern(comm, source, tag)), sink_(sink), message_(message) {
    const Access endpoint(comm.endpoint());
    stalls_ = endpoint->stalls();
    look(endpoint);
  }

  void wait() {
    if (!status_) {
      messaging::wait_until(
          comm_->endpoint(), [this] { return look_again(); },
          [this] { return awaited_from(*comm_, pattern_); });
    }
    deliver();
  }

  bool test() {
    if (!status_ && !messaging::test_once(
                        comm_->endpoint(), [this] { return look_again(); },
                        [this] { return awaited_from(*comm_, pattern_); })) {
      return false;
    }
    deliver();
    return true;
  }

 private:
  void look(const Access& endpoint) {
    if (pattern_.source == constant::proc_null) {
      status_ = status_from_nobody;
    } else if (const messaging::UnexpectedMessage* found = endpoint->find_message(pattern_);
               found == nullptr || comm_->failure_state().is_revoked()) {
      require_can_match(endpoint);
    } else {
      status_ = Status{found->envelope.source, found->envelope.tag, static_cast<Count>(found->size())};
      if (message_ != nullptr) {
        taken_ = endpoint->take_message(pattern_);
      }
    }
  }

  void require_can_match(const Access& endpoint) const {
    using messaging::FailureCause;
    messaging::require_success(endpoint->contexts().failure_cause_of(pattern_));
    const bool is_stalled =
        pattern_.source == constant::any_source && comm_->failure_state().has_unacknowledged_failure();
    messaging::require_success(is_stalled                      ? FailureCause::process_failed
                               : endpoint->stalls() != stalls_ ? FailureCause::stalled
                                                               : FailureCause::none);
  }

  bool look_again() {
    if (!status_) {
      look(Access(comm_->endpoint(), Access::Purpose::progress));
    }
    return status_.has_value();
  }

  void deliver() {
    sink_.set(*status_);
    if (message_ != nullptr) {
      *message_ = taken_ ? publish(make_ref<Message>(*comm_, std::move(taken_)))
                         : HandleOf<Message>{constant::message_no_proc};
    }
  }

  Ref<Comm> comm_;
  messaging::Envelope pattern_;
  StatusSink sink_;
  HandleOf<Message>* message_;
  std::uint32_t stalls_ = 0;
  std::optional<Status> status_;
  std::unique_ptr<messaging::UnexpectedMessage> taken_;
};

}  // namespace

void probe(Rank source, Tag tag, Comm& comm, StatusSink status) {
  Probe(source, tag, comm, status).wait();
}

void iprobe(Rank source, Tag tag, Comm& comm, bool& flag, StatusSink status) {
  flag = Probe(source, tag, comm, status).test();
}

void mprobe(Rank source, Tag tag, Comm& comm, HandleOf<Message>& message, StatusSink status) {
  Probe(source, tag, comm, status, &message).wait();
}

void improbe(Rank source, Tag tag, Comm& comm, bool& flag, HandleOf<Message>& message, StatusSink status) {
  flag = Probe(source, tag, comm, status, &message).test();
}

}  // namespace ductile::mpi
