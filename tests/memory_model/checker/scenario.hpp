#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include "checker/checker.hpp"

namespace ductile::memory_model {

/// The lines of a file that hold this text. The scenario must fail if any one of them is relaxed.
struct NeededLine {
  const char* file;
  const char* text;
};

struct Scenario {
  const char* name;
  std::function<Program()> set_up;
  std::vector<NeededLine> needed;
  Options options;
  std::string expected_failure;
};

inline std::vector<Scenario> all_scenarios;

/// Adds the scenario in which each of these functions of one State is a thread. `State::finish`, if there is
/// one, runs after them.
template <class State>
bool add_scenario(const char* name, std::initializer_list<void (State::*)()> threads,
                  std::initializer_list<NeededLine> needed, const Options& options = {}) {
  const auto set_up = [functions = std::vector(threads)] {
    State* state = new State();
    Program program;
    for (const auto function : functions) {
      program.threads.emplace_back([state, function] { (state->*function)(); });
    }
    if constexpr (requires { state->finish(); }) {
      program.finish = [state] { state->finish(); };
    }
    return program;
  };
  all_scenarios.push_back({name, set_up, needed, options});
  return true;
}

/// Adds a scenario that leaves out a step of its protocol and must fail, to show that the step is needed.
template <class State>
bool add_faulty_scenario(const char* name, std::initializer_list<void (State::*)()> threads,
                         const char* failure) {
  add_scenario<State>(name, threads, {});
  all_scenarios.back().expected_failure = failure;
  return true;
}

}  // namespace ductile::memory_model
