#pragma once

// A rank's profile as the fields of an event. docs/reference/events.md describes them.

#include "base/error.hpp"
#include "control/protocol/diagnosis_messages.hpp"
#include "launcher/common/json.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

inline void add_profile(Json& event, const control::RankProfile& profile) {
  event["nanoseconds"] = profile.nanoseconds;
  event["nanoseconds_in_mpi"] = profile.nanoseconds_in_mpi;
  event["calls"] = Json::object();
  for (const auto& [name, calls, nanoseconds, bytes] : profile.calls) {
    event["calls"][name] = {calls, nanoseconds, bytes};
  }
  event["sizes"] = profile.sizes;
  event["sent"] = Json::array();
  for (const auto& [first_rank, rank_count, bytes] : profile.sent) {
    event["sent"].push_back({first_rank, rank_count, bytes});
  }
}

inline control::RankProfile read_profile(const Json& event) {
  const auto number_in = [](const Json& value, std::uint64_t most) {
    if (!value.is_number_unsigned() || value.get<std::uint64_t>() > most) {
      fail(ErrorClass::other, "its profile has the number {}", value.dump());
    }
    return value.get<std::uint64_t>();
  };
  // Some three years, so that sums cannot overflow.
  const auto time_in = [&](const Json& value) {
    return static_cast<std::int64_t>(number_in(value, 1ULL << 56));
  };
  const auto rank_in = [&](const Json& value) {
    return static_cast<std::uint32_t>(number_in(value, processes_per_job));
  };
  control::RankProfile profile{
      time_in(event.at("nanoseconds")),
      std::min(time_in(event.at("nanoseconds_in_mpi")), time_in(event.at("nanoseconds"))),
      {},
      event.at("sizes").get<std::vector<std::uint64_t>>()};
  for (const auto& [name, call] : event.at("calls").items()) {
    profile.calls.push_back(
        {name, number_in(call.at(0), UINT64_MAX), time_in(call.at(1)), number_in(call.at(2), UINT64_MAX)});
  }
  for (const Json& sent : event.at("sent")) {
    profile.sent.push_back({rank_in(sent.at(0)), rank_in(sent.at(1)), number_in(sent.at(2), UINT64_MAX)});
  }
  return profile;
}

}  // namespace ductile::launcher
