#include "control/resize/set_changes.hpp"

#include <algorithm>

#include "base/error_of.hpp"
#include "control/resize/set_operations.hpp"

namespace ductile::control {
namespace {

bool all_have(const ProcessSet& processes, Standing standing, const Membership& members) {
  const auto has_it = [&](ProcessId one) {
    return !members.is_gone(one) && members[one].standing == standing;
  };
  return processes.where(has_it) == processes;
}

ProcessSet in_order_of_arrival(const ProcessSet& processes) {
  return ProcessSet::whole_job(job_of(*processes.begin())).within(processes);
}

/// Null unless `ductile resize` has asked for the change.
const ResizeAsked* resize_of(const saved::SetChange& change) {
  return std::get_if<ResizeAsked>(&change.request.from);
}

bool concerns(const saved::SetChange& change, ProcessId asker, const std::string& set) {
  if (set == name_of(asker) && (change.newcomers.contains(asker) || change.leavers.contains(asker))) {
    return true;
  }
  return std::ranges::count(change.inputs, set) > 0 || std::ranges::count(change.result.outputs, set) > 0;
}

}  // namespace

void SetChanges::resize(const ResizeAsked& request) {
  if (job_.region.protects()) {
    turn_down({request}, "it is in a Reinit region, which is resized with --force");
  } else if (!rounds_.follows_job() && state_.watched_set.empty()) {
    turn_down(
        {request},
        "its program has made no communicator from ductile://job with MPIX_Comm_create_from_pset, and so "
        "would not notice");
  } else {
    state_.queue.push_back({request});
  }
}

void SetChanges::force_shrink(const ResizeAsked& request) {
  const ProcessSet before = sets_.job();
  const ProcessSet leavers = before.slice(request.size, before.size());
  if (!leavers.empty()) {
    sets_.set_job(before.without(leavers));
    lifecycle_.announce_resize(before, before.without(leavers), "forced");
    for (const ProcessId process : leavers) {
      lifecycle_.expel_for_resize(process);
    }
    out_.notify(RingsAbandoned{leavers.size()});
    failures_.announce(leavers);
  }
  out_.emit(ResizeOver{request.client});
}

bool SetChanges::try_next_step() {
  if (!state_.unstarted.empty() || (!state_.starting && state_.queue.empty())) {
    return false;
  }
  if (state_.starting) {
    take_effect();
    return true;
  }
  const Request request = std::move(state_.queue.front());
  state_.queue.erase(state_.queue.begin());
  if (const auto error = error_of([&] { begin(request); })) {
    const auto* asker = std::get_if<Asker>(&request.from);
    asker != nullptr ? out_.refuse(*asker, error->error_class(), error->what())
                     : turn_down(request, error->what());
  }
  return true;
}

void SetChanges::conclude_taken() {
  for (auto change = state_.pending.begin(); change != state_.pending.end();) {
    const bool is_taken =
        !change->request.operation.stays_pending && rounds_.job_version_taken() >= change->version;
    change = is_taken ? conclude(change) : std::next(change);
  }
}

void SetChanges::begin(Request request) {
  const auto* asker = std::get_if<Asker>(&request.from);
  const Operate& operation = request.operation;
  if (asker == nullptr) {
    request.operation = operation_for(std::get<ResizeAsked>(request.from));
  } else if (operation.operation == SetOperation::cancel) {
    return cancel(*asker, operation.inputs.at(0));
  }
  const std::uint32_t added = processes_added_by(operation);
  const ProcessSet newcomers = members_.next_ids(added).value_or(ProcessSet());
  const Effect effect = effect_of(operation, newcomers, sets_);
  Change change{
      request, {operation.operation}, operation.inputs, newcomers, members_.still_there(effect.leavers)};
  const std::uint32_t removed = change.leavers.within(sets_.job()).size();
  if (const std::string obstacle = lifecycle_.obstacle_to_growth(added, removed, operation.host);
      !obstacle.empty()) {
    return turn_down(request, obstacle);
  }
  for (const std::string& input : operation.inputs) {
    change.inputs.push_back(sets_.describe(input).alias);
  }
  if (added > 0 || removed > 0) {
    out_.record("resizing");
  }
  const SetId first_output = sets_.next_id();
  for (const ProcessSet& output : effect.outputs) {
    change.result.outputs.push_back(name_of(sets_.add(output)));
  }
  if (added > 0) {
    const Member& requester = members_[asker != nullptr ? asker->process : *sets_.job().begin()];
    const SetId world{number(first_output) + static_cast<std::uint32_t>(*effect.newcomers)};
    const LaunchPart part{added, operation.command,
                          resize_of(change) != nullptr ? resize_of(change)->hosts
                                                       : lifecycle_.hosts_named(operation.host, requester)};
    lifecycle_.launch(world, Arrival::added, requester, {part});
  }
  state_.unstarted = newcomers.as_set();
  state_.starting = std::move(change);
}

void SetChanges::cancel(const Asker& asker, const std::string& set) {
  const auto change = find_pending(asker.process, set);
  const bool is_undone = change != state_.pending.end() && try_to_undo(change);
  rounds_.review();
  out_.answer(asker, Operated{is_undone ? SetOperation::cancel : SetOperation::none});
}

Operate SetChanges::operation_for(const ResizeAsked& request) const {
  if (sets_.job().empty()) {
    fail(ErrorClass::other, "it is ending");
  }
  const std::string input = rounds_.follows_job() ? std::string(job_set_name) : state_.watched_set;
  const std::uint32_t size = sets_.describe(input).members.size();
  Operate operation{.inputs = {input}, .stays_pending = !rounds_.follows_job()};
  if (request.size > size) {
    operation.operation = SetOperation::grow;
    operation.added = request.size - size;
  } else {
    operation.operation = SetOperation::shrink;
    operation.removed = size - request.size;
  }
  return operation;
}

void SetChanges::take_effect() {
  Change change = *std::exchange(state_.starting, std::nullopt);
  const ProcessSet before = sets_.job();
  const ProcessSet after = before.without(change.leavers).followed_by(members_.still_there(change.newcomers));
  for (const ProcessId process : change.leavers) {
    members_.change_standing(process, Standing::essential, Standing::leaver);
    members_.change_standing(process, Standing::newcomer, Standing::released);
  }
  out_.notify(LeaversChosen{change.leavers});
  change.removed = change.leavers.within(before);
  if (after != before) {
    sets_.set_job(after);
    lifecycle_.announce_resize(before, after, resize_of(change) != nullptr ? "cooperative" : "program");
    // This comes first, so that the asker finds its communicator out of date as soon as it has the answer.
    rounds_.review();
  }
  change.version = sets_.newest_version(job_set_name);
  if (const auto* asker = std::get_if<Asker>(&change.request.from)) {
    out_.answer(*asker, change.result);
  }
  const bool moves_processes = !change.newcomers.empty() || !change.leavers.empty();
  if (resize_of(change) != nullptr && !moves_processes && change.request.operation.stays_pending) {
    out_.emit(ResizeOver{resize_of(change)->client});
  } else if (resize_of(change) != nullptr || moves_processes) {
    // Of the changes that nobody is going to finish, only the latest is kept.
    std::erase_if(state_.pending, [](const Change& old) {
      return !old.request.operation.stays_pending && resize_of(old) == nullptr;
    });
    state_.pending.push_back(std::move(change));
  }
}

void SetChanges::turn_down(const Request& request, const std::string& reason) {
  if (const auto* asker = std::get_if<Asker>(&request.from)) {
    out_.record("declined", {{"reason", reason}});
    out_.answer(*asker, Operated{});
  } else {
    out_.emit(ResizeOver{std::get<ResizeAsked>(request.from).client, reason});
  }
}

bool SetChanges::decline(ProcessId process, const std::string& reason) {
  if (!state_.unstarted.contains(process)) {
    return false;
  }
  const Change change = *std::exchange(state_.starting, std::nullopt);
  state_.unstarted.clear();
  for (const ProcessId newcomer : members_.still_there(change.newcomers)) {
    lifecycle_.expel(newcomer);
  }
  out_.report(reason + "; the job goes on without the new processes");
  turn_down(change.request, reason);
  return true;
}

bool SetChanges::withdraw(const Askers& askers) {
  const auto is_included = [&](const Request& request) {
    const auto* asker = std::get_if<Asker>(&request.from);
    return asker != nullptr && askers.include(*asker);
  };
  return std::erase_if(state_.queue, is_included) > 0;
}

void SetChanges::withdraw(ClientId client) {
  const auto is_its = [&](const Request& request) {
    const auto* resize = std::get_if<ResizeAsked>(&request.from);
    return resize != nullptr && resize->client == client;
  };
  const auto change = std::ranges::find_if(state_.pending, is_its, &Change::request);
  if (std::erase_if(state_.queue, is_its) > 0) {
    out_.emit(ResizeOver{client, "the request was withdrawn"});
  } else if (state_.starting && is_its(state_.starting->request)) {
    decline(*state_.unstarted.begin(), "the request to grow was withdrawn");
  } else if (change != state_.pending.end() && (change->is_known || !try_to_undo(change))) {
    out_.emit(ResizeOver{client, "it has begun to take the change, and has not finished"});
    // The change stays, without its client, since the program goes on with it and may yet ask about it.
    change->request.from = Asker{};
  }
  rounds_.review();
}

Operated SetChanges::query(ProcessId asker, const std::string& set) {
  const Description description = sets_.describe(set);
  if (set != name_of(asker) && description.members.size() > 0 &&
      members_[asker].standing == Standing::essential) {
    state_.watched_set = set;
  }
  const auto change = find_pending(asker, set);
  if (change == state_.pending.end()) {
    return {};
  }
  change->is_known = change->is_known || !change->newcomers.contains(asker);
  return change->result;
}

void SetChanges::finish(ProcessId asker, const std::string& set) {
  sets_.describe(set);
  if (const auto change = find_pending(asker, set); change != state_.pending.end()) {
    conclude(change);
  }
}

SetChanges::Pending SetChanges::find_pending(ProcessId asker, const std::string& set) {
  return std::ranges::find_if(state_.pending,
                              [&](const Change& change) { return concerns(change, asker, set); });
}

SetChanges::Pending SetChanges::conclude(Pending change) {
  for (const ProcessId process : change->leavers) {
    members_.change_standing(process, Standing::leaver, Standing::released);
  }
  if (!change->newcomers.empty() || !change->removed.empty()) {
    out_.record("resized");
  }
  if (const ResizeAsked* resize = resize_of(*change)) {
    const bool is_short = !change->newcomers.within(failures_.all()).empty();
    out_.emit(ResizeOver{resize->client, is_short ? "a new process has failed before it joined" : ""});
  }
  return state_.pending.erase(change);
}

bool SetChanges::try_to_undo(Pending change) {
  const ProcessSet newcomers = members_.still_there(change->newcomers);
  if (!all_have(newcomers, Standing::newcomer, members_) ||
      !all_have(change->removed, Standing::leaver, members_)) {
    return false;
  }
  const ProcessSet before = sets_.job();
  const ProcessSet after = before.without(newcomers).followed_by(change->removed);
  sets_.set_job(after.empty() ? after : in_order_of_arrival(after));
  lifecycle_.announce_resize(before, after, "withdrawn");
  for (const ProcessId process : change->removed) {
    members_.set_standing(process, Standing::essential);
  }
  for (const ProcessId process : newcomers) {
    lifecycle_.expel(process);
  }
  if (!newcomers.empty()) {
    // A rank may already be making a communicator with them.
    failures_.announce(newcomers);
  }
  if (const ResizeAsked* resize = resize_of(*change)) {
    out_.emit(ResizeOver{resize->client, "the request was withdrawn"});
  }
  state_.pending.erase(change);
  return true;
}

}  // namespace ductile::control
