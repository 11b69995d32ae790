// Stopping a rank for a checkpoint, and letting it go on.

#include "checker/scenario.hpp"
#include "checker/spin_hook.hpp"
#include "image/shared_checkpoint_state.hpp"

namespace ductile::memory_model {
namespace {

/// A parked rank follows the stages that its agent announces.
struct Stages {
  using Stage = image::SharedCheckpointState::Stage;

  void announce() {
    state.announce(Stage::writing);
    outcome = 1;
    state.announce(Stage::over);
  }

  void follow() {
    for (Stage stage = Stage::parking; stage != Stage::over;) {
      stage = state.wait_beyond(stage);
    }
    expect(outcome == 1, "the rank misses what came before the stage");
  }

  image::SharedCheckpointState state{os::create_memory_file("checkpoint")};
  int outcome = 0;
};

const bool stages = add_scenario<Stages>(
    "checkpoint.stages", {&Stages::announce, &Stages::follow},
    {{"shared_checkpoint_state.hpp", "stage = number"}, {"shared_checkpoint_state.hpp", "stage.load"}});

/// A model of image/capture/parking.cpp, whose real code needs signals and /proc. The saver reads and changes
/// what the parked threads have written.
struct Parking {
  void lock() {
    while (is_locked.load(std::memory_order_relaxed) || is_locked.exchange(true)) {
      os::relax();
    }
  }

  void park(int& memory) {
    ++memory;
    lock();
    const std::uint32_t seen = generation;
    parked.push_back(&memory);
    ++count;
    is_locked = false;
    os::futex_wake(count, ~0U);
    while (generation == seen) {
      os::futex_wait(generation, seen, ~0U, std::nullopt);
    }
    expect(memory == 2, "a thread goes on before the saver has finished");
  }
  void park_first() { park(memories[0]); }
  void park_second() { park(memories[1]); }

  void save() {
    for (std::uint32_t seen = count; seen < memories.size(); seen = count) {
      os::futex_wait(count, seen, ~0U, std::nullopt);
    }
    for (int* memory : parked) {
      ++*memory;
    }
    lock();
    ++generation;
    is_locked = false;
    os::futex_wake(generation, ~0U);
  }

  std::atomic<bool> is_locked;
  std::atomic<std::uint32_t> generation{1};
  std::atomic<std::uint32_t> count;
  std::vector<int*> parked;
  std::array<int, 2> memories{};
};

const bool parking =
    add_scenario<Parking>("checkpoint.parking", {&Parking::park_first, &Parking::park_second, &Parking::save},
                          {{"checkpoint.cpp", "++count;"}, {"checkpoint.cpp", "++generation;"}});

}  // namespace
}  // namespace ductile::memory_model
