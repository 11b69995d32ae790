#pragma once

#include "control/controller.hpp"
#include "launcher/cluster/agents.hpp"
#include "launcher/cluster/event_queue.hpp"
#include "launcher/report/job_log.hpp"
#include "launcher/requests/request_server.hpp"

namespace ductile::launcher {

/// The parts of mpiexec that saving and restarting a job use. None of them calls back.
struct JobParts {
  EventLoop& loop;
  const LaunchPlan& plan;
  control::Controller& controller;
  EventQueue& events;
  Agents& agents;
  RequestServer& commands;
  JobInput& input;
  JobOutput& output;
  JobLog& log;
};

}  // namespace ductile::launcher
