#pragma once

#include <gtest/gtest.h>

#include <exception>
#include <functional>
#include <string_view>

#include "launcher/common/command_error.hpp"

namespace ductile::launcher {

/// The attempt fails, with a message that holds the cause.
inline void expect_complaint(const std::function<void()>& attempt, std::string_view cause) {
  try {
    attempt();
    ADD_FAILURE() << "no error that says " << cause;
  } catch (const std::exception& error) {
    EXPECT_NE(std::string_view(error.what()).find(cause), std::string_view::npos) << error.what();
  }
}

template <class Attempt>
void expect_usage_error(Attempt attempt, std::string_view cause) {
  try {
    attempt();
    ADD_FAILURE() << "no error that says " << cause;
  } catch (const CommandError& error) {
    EXPECT_EQ(error.status(), 2);
    EXPECT_NE(std::string_view(error.what()).find(cause), std::string::npos) << error.what();
  }
}

}  // namespace ductile::launcher
