// Events that no program would cause.

#include <gtest/gtest.h>

#include <array>
#include <csignal>
#include <random>

#include "control/controller.hpp"
#include "control/simulator/transcript.hpp"

namespace ductile::control {
namespace {

Event any_event(std::mt19937& random, const Membership& members) {
  const Incarnation who =
      std::next(members.all().begin(), static_cast<int>(random() % members.size()))->second.who;
  const auto small = static_cast<std::uint32_t>(random() % 2);
  const std::array<Event, 10> events{Connected{who},
                                     Connected{who},
                                     Said{who, InUse{small == 0}},
                                     Said{who, EnterRegion{Epoch{small}}},
                                     Said{who, EnterRegion{who.started_in}},
                                     Said{who, LeaveRegion{Epoch{small}}},
                                     Said{who, Reattach{}},
                                     Said{who, Drained{1, small, 0}},
                                     Said{who, Attached{1}},
                                     Signalled{random() % 20 == 0 ? SIGTERM : SIGUSR1}};
  const std::array<Event, 3> endings{Disconnected{who}, Exited{who, static_cast<int>(small)},
                                     Killed{who, SIGKILL}};
  return random() % 12 == 0 ? endings[random() % endings.size()] : events[random() % events.size()];
}

TEST(AnyEvents, TheJobFinishesOnceWhenItsProcessesAreGone) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    Controller controller(plan_for(1 + seed % 3));
    std::string orders = transcript(controller.start());
    for (unsigned step = random() % 60; step > 0; --step) {
      orders += transcript(controller.handle(any_event(random, controller.members())));
    }
    for (int pass = 0; pass < 2; ++pass) {
      for (const auto& [process, member] : std::map(controller.members().all())) {
        orders += transcript(controller.handle(Disconnected{member.who}));
        orders += transcript(controller.handle(Exited{member.who, 0}));
      }
    }
    const auto finish = orders.find("finish ");
    ASSERT_NE(finish, std::string::npos) << "seed " << seed;
    ASSERT_EQ(orders.find_first_not_of("0123456789", finish + 7), std::string::npos) << "seed " << seed;
  }
}

}  // namespace
}  // namespace ductile::control
