#include "mpi/inquiry/inquiry_request.hpp"

#include <algorithm>
#include <charconv>

#include "base/error_of.hpp"
#include "mpi/info/info.hpp"
#include "mpi/job/process.hpp"
#include "mpi/member/local_member.hpp"
#include "mpi/member/member_table.hpp"
#include "runtime/controller_query.hpp"

namespace ductile::mpi {
namespace {

class InquiryRequest final : public Request {
 public:
  InquiryRequest(ErrorScope& scope, control::Ask ask, ReplyHandler deliver, Cancellable cancellable)
      : Request(&scope), ask_(std::move(ask)), deliver_(std::move(deliver)), cancellable_(cancellable) {}

  void launch() override { inquiry_.emplace(this_process(), pool().endpoint(), std::move(ask_)); }
  bool is_complete() const override { return inquiry_->is_answered(); }
  bool is_owed_to_peers() const override { return false; }
  void cancel() override { cancellable_ == Cancellable::yes ? inquiry_->withdraw() : Request::cancel(); }

  void report(Status& status) override {
    status.cancelled = inquiry_->was_withdrawn();
    if (const ReplyHandler deliver = std::exchange(deliver_, nullptr); deliver && !status.cancelled) {
      error_ = error_of([&] { deliver(inquiry_->reply()); });
    }
    if (error_) {
      throw Error(*error_);
    }
  }

 private:
  control::Ask ask_;
  ReplyHandler deliver_;
  Cancellable cancellable_;
  std::optional<runtime::ControllerQuery> inquiry_;
  std::optional<Error> error_;
};

RequestPool& pool_or_own(RequestPool* pool) {
  return pool != nullptr ? *pool : main_member().requests();
}

}  // namespace

control::Reply inquire(control::Ask ask, RequestPool* pool) {
  return std::move(
      runtime::ControllerQuery(this_process(), pool_or_own(pool).endpoint(), std::move(ask)).wait().reply());
}

HandleOf<Request> submit_inquiry(ErrorScope& scope, control::Ask ask, ReplyHandler deliver,
                                 Cancellable cancellable, RequestPool* pool) {
  return pool_or_own(pool).submit<InquiryRequest>(Persistence::once, scope, std::move(ask),
                                                  std::move(deliver), cancellable);
}

std::optional<std::int64_t> timeout_of(const Info* info) {
  constexpr double for_ever = 1e9;
  const auto text = hint(info, "timeout");
  if (!text) {
    return std::nullopt;
  }
  double seconds = -1;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, seconds).ptr != end || !(seconds >= 0)) {
    fail(ErrorClass::info_value, "timeout is '{}', and must be a number of seconds", *text);
  }
  return static_cast<std::int64_t>(std::min(seconds, for_ever) * os::second);
}

}  // namespace ductile::mpi
