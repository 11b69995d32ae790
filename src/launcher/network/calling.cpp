#include "launcher/network/calling.hpp"

#include "base/error_of.hpp"

namespace ductile::launcher {
namespace {

std::unique_ptr<SecureChannel> call_at(EventLoop& loop, const std::string& address, const Callee& callee,
                                       FunctionRef<std::vector<std::byte>(const SecureChannel&)> make_hello) {
  // In a flood of connections, the listener may drop this one after greeting it.
  constexpr int most_attempts = 10;
  for (int attempt = 1;; ++attempt) {
    auto channel =
        std::make_unique<SecureChannel>(loop, begin_connecting({address, callee.port}, callee.source),
                                        callee.secret, Cipher::End::caller, [] {});
    channel->send(make_hello(*channel));
    const auto error = error_of([&] { await_message(loop, *channel); });
    if (!error) {
      return channel;
    }
    if (attempt == most_attempts || !channel->is_greeted()) {
      fail(ErrorClass::other, "{}", error->what());
    }
  }
}

}  // namespace

std::string await_message(EventLoop& loop, SecureChannel& channel) {
  constexpr int timeout_in_seconds = 5;
  int unanswered = 0;
  std::optional<Timer> ticker;
  ticker.emplace(loop, [&] {
    unanswered = is_unanswered(channel.socket()) ? unanswered + 1 : 0;
    unanswered < timeout_in_seconds ? ticker->start(os::second) : channel.give_up("there is no answer");
  });
  ticker->start(os::second);
  std::optional<std::string> message;
  loop.run_until([&] { return message || (message = channel.receive()) || channel.failure(); });
  if (!message) {
    fail(ErrorClass::other, "{}", *channel.failure());
  }
  return *message;
}

Call call_mpiexec(EventLoop& loop, Callee callee,
                  FunctionRef<std::vector<std::byte>(const SecureChannel&)> make_hello) {
  sort_nearest_first(callee.addresses);
  std::string failures;
  for (const std::string& address : callee.addresses) {
    Call call{.address = address};
    const auto error = error_of([&] { call.channel = call_at(loop, address, callee, make_hello); });
    if (!error) {
      return call;
    }
    failures += fmt::format("{} ({}), ", address, error->what());
  }
  fail(ErrorClass::other, "cannot reach mpiexec at {}port {}; --iface or DUCTILE_IFACE chooses the network",
       failures, callee.port);
}

}  // namespace ductile::launcher
