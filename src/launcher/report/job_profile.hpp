#pragma once

#include <map>
#include <string>
#include <vector>

#include "control/protocol/diagnosis_messages.hpp"

namespace ductile::launcher {

/// By rank.
using JobProfile = std::map<std::uint32_t, control::RankProfile>;

/// Sums each call over all ranks. The call that took longest comes first.
std::vector<control::CallProfile> sum_calls(const JobProfile& profile);

/// Sentences for people. They are empty where there is nothing to say.
std::string describe_time(const JobProfile& profile);
std::string describe_imbalance(const JobProfile& profile);
std::string describe_sizes(const JobProfile& profile);

/// What mpiexec prints at the end, in lines.
std::string summarize(const JobProfile& profile);

/// As "812 B" or "1.5 KiB".
std::string as_volume(double bytes);

}  // namespace ductile::launcher
