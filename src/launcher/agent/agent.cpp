#include "launcher/agent/agent.hpp"

#include <csignal>

#include "base/error_of.hpp"
#include "base/overloaded.hpp"
#include "launcher/binding/binding.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/process/own_process.hpp"
#include "launcher/process/process_table.hpp"

namespace ductile::launcher {
namespace {

/// The rest is for the program's other data, and for the system.
Bytes store_capacity() {
  return usable_memory() / 4 * 3;
}

os::Descriptor claim_recorder_name(const std::string& agent_socket) {
  return os::claim_local_name(agent_socket + undo::recorder_suffix, os::SocketKind::packets);
}

bool is_stopped(pid_t pid) {
  const auto entry = look_up_process(pid);
  return entry && (entry->state == 'T' || entry->state == 't');
}

}  // namespace

Agent::Agent(const SpawnContext& spawn_context, ProgramResolver& resolver, AgentSockets sockets,
             RankPipes& pipes, Handlers handlers)
    : spawn_context_(spawn_context),
      loop_(spawn_context.loop),
      resolver_(resolver),
      pipes_(pipes),
      handlers_(std::move(handlers)),
      socket_name_(sockets.name),
      recorder_claim_(claim_recorder_name(socket_name_)),
      links_(
          loop_, std::move(sockets.listener), [this](control::Event event) { on_event(std::move(event)); },
          [this](ProcessId process, control::Generation generation) { on_attached(process, generation); }),
      processes_(spawn_context, links_, pipes,
                 {resolver.plan().input_rank, [this](bool is_restored) { return open_input(is_restored); },
                  sockets.adopted},
                 [this](control::Event event) { on_event(std::move(event)); }),
      neighbours_(loop_, resolver.plan().job, std::move(sockets.number_claim),
                  {handlers_.emit,
                   [this](const Neighbours::Speaker& rank, const control::ToRank& message,
                          PacketChannel::Enclosure enclosed) {
                     rank.host == home_host ? links_.tell(rank.who, message, std::move(enclosed))
                                            : send(rank.host, FromAbroad{rank.who, message});
                   },
                   [this](const std::string& address) { set_address(address); }}),
      images_(resolver.plan().host, links_, files_),
      notes_({[this](ProcessId process, const control::ToRank& message) {
                links_.tell_if_welcomed(process, message);
              },
              [this](HostId host, const PeerMessage& message) { send(host, message); }}),
      transfers_(files_, [this](HostId host, const PeerMessage& message) { send(host, message); }),
      status_deadline_(loop_, [this] { report_statuses(); }) {
  if (sockets.adopted) {
    files_.adopt_first_arena(std::move(sockets.adopted_arena));
  }
  report_ready();
}

void Agent::carry_out(const Order& order) {
  // A stopped rank never answers.
  constexpr os::Nanoseconds answer_time = 500 * os::millisecond;
  const Overloaded take{
      [&](const control::Start& start) { this->start(start); },
      [&](const control::Discard& discard) {
        processes_.discard(discard.who);
        notes_.on_ended(discard.who.process);
      },
      [&](const control::Tell& tell) { this->tell(tell); },
      [&](const control::TellAll& tell) { tell_all(tell); },
      [&](const control::SignalAll& all) { processes_.signal_all(all.signal); },
      [&](const control::Retire& retire) {
        files_.retire(retire.generation);
        notes_.retire(retire.generation);
      },
      [&](const control::Scrap& scrap) { files_.scrap(scrap.segment); },
      [&](const control::Copy& copy) {
        transfers_.copy(copy, [this, id = copy.id](bool has_worked) {
          handlers_.emit(control::Copied{id, has_worked});
        });
      },
      [&](const BindRanks& ranks) { prepare([&] { bind(ranks.processes); }); },
      [&](const SuspendRanks& step) { suspend(step); },
      [&](const WriteImages& step) { write_images(step); },
      [&](const ReleaseRanks& step) { images_.release(step); },
      [&](const BeginRevival& step) { revive(step); },
      [&](const FinishRevival&) { images_.finish_revival(); },
      [&](const CheckReturn& step) { handlers_.report(images_.check_return(step)); },
      [&](const TakeFilesBack&) { handlers_.report(images_.take_files_back()); },
      [&](const undo::Recording& recording) { record_files(recording); },
      [&](const undo::Turn& turn) { recorder_->carry_out(turn); },
      [&](const InputBytes& bytes) { input_pipe_ ? input_pipe_->take(bytes) : void(); },
      [&](const AskStatuses&) {
        links_.ask_status([this] { status_deadline_.start(0); });
        status_deadline_.start(links_.all_have_answered() ? 0 : answer_time);
      },
      [&](const Directory& directory) { mesh_->learn(directory); },
      [&](const HostGone& gone) { forget_host(gone.host); },
  };
  std::visit(take, order);
}

void Agent::end_batch() {
  obstacle_.reset();
  notes_.review();
}

void Agent::look_into_news() {
  processes_.look_into_disconnections();
  notes_.review();
}

std::string Agent::name_with_host(const std::string& text) const {
  return resolver_.plan().host == home_host ? text
                                            : fmt::format("{} on {}", text, resolver_.plan().host_name);
}

void Agent::prepare(FunctionRef<void()> work) {
  try {
    work();
  } catch (const std::exception& error) {
    obstacle_ = {exit_status_for(error), error.what()};
    handlers_.emit(*obstacle_);
  }
}

void Agent::bind(const ProcessSet& processes) {
  resolver_.bind(processes);
  const HostPlan& plan = resolver_.plan();
  report_ready();
  for (const ProcessId process : plan.placement.report_bindings ? processes : ProcessSet()) {
    handlers_.report(control::Report{fmt::format("rank {} on {} is {}", ordinal_of(process), plan.host_name,
                                                 describe_binding(resolver_.processors_of(process)))});
  }
}

void Agent::revive(const BeginRevival& order) {
  prepare([&] {
    if (const auto error = error_of([&] { images_.begin_revival(order, socket_name_); })) {
      fail(ErrorClass::other, "{}: {}", name_with_host(fmt::format("cannot restart from '{}'", order.folder)),
           error->what());
    }
  });
}

void Agent::suspend(const SuspendRanks& order) {
  const auto refuse = [&](control::Incarnation who, control::Suspension::Stage stage, std::string reason) {
    handlers_.emit(control::Said{who, control::Suspension{order.attempt, stage, std::move(reason)}});
  };
  const std::vector<control::Incarnation> ranks = links_.connected();
  for (const control::Incarnation who : ranks) {
    if (const std::optional<std::string> wrapper = processes_.find_wrapper(who.process)) {
      return refuse(
          who, control::Suspension::Stage::failed,
          fmt::format("its program runs within a script or another program, {}, which a restart would "
                      "leave out; have that start the program with `exec`",
                      *wrapper));
    }
  }
  images_.suspend(order);
}

void Agent::write_images(const WriteImages& order) {
  // The ranks are parked, so none can print, read or leave a process behind any more.
  const std::vector<control::Incarnation> ranks = links_.connected();
  if (const auto orphan = ranks.empty() ? std::nullopt : processes_.find_orphan()) {
    return handlers_.emit(control::Said{
        ranks.front(),
        control::Suspension{order.attempt, control::Suspension::Stage::obstructed,
                            "it or another rank there has left a process in the background, " + *orphan}});
  }
  for (const control::Incarnation who : ranks) {
    pipes_.drain(who.process);
  }
  if (input_pipe_) {
    input_pipe_->report();
  }
  handlers_.report(images_.write(order));
}

void Agent::start_recorder(bool needs_lease) {
  if (!recorder_claim_) {
    fail(ErrorClass::other, "the socket name '{}{}' is taken", socket_name_, undo::recorder_suffix);
  }
  recorder_.emplace(spawn_context_, std::move(recorder_claim_), needs_lease, handlers_.report);
}

std::function<void(os::Nanoseconds)> Agent::demand_lease() {
  start_recorder(true);
  return recorder_->lease_renewer();
}

void Agent::record_files(const undo::Recording& order) {
  const auto error = recorder_ ? std::nullopt : error_of([this] { start_recorder(false); });
  if (!error) {
    recorder_->carry_out(order);
  } else if (!order.relocation.old_roots.empty()) {
    // The ranks would go on in the directory that they have been copied from.
    prepare([&] { throw Error(*error); });
  } else {
    handlers_.report(undo::LogFailure{order.segment, error->what()});
  }
}

int Agent::open_input(bool is_restored) {
  if (!input_file_ && !input_pipe_) {
    input_file_ = handlers_.open_input();
  }
  if (input_file_) {
    return input_file_.get();
  }
  // A rank that comes back to this host has read on elsewhere.
  if (!input_pipe_ || is_restored) {
    const ProcessId reader{number(first_process_of(resolver_.plan().job)) + *resolver_.plan().input_rank};
    const Callback starved = [this] {
      handlers_.emit(control::Broken{
          .reason =
              "the job waits for more standard input, which it had not yet been given at its checkpoint; "
              "give the restart the same input again, from its start"});
    };
    input_pipe_.emplace(
        loop_, ++input_pipes_,
        InputPipe::Handlers{handlers_.report,
                            [this, reader] { return links_.connected_pid(reader).value_or(0); }, starved});
    input_pipe_->report();
  }
  return input_pipe_->read_end().get();
}

void Agent::start(const control::Start& order) {
  const ProcessId process = order.who.process;
  try {
    if (!obstacle_) {
      std::optional<ProcessSpec> spec = images_.spec_for(process);
      processes_.start(order.who, spec.has_value(), [&] {
        if (spec) {
          spec->processors = resolver_.processors_of(process);
          return ResolvedProgram{*spec};
        }
        images_.forget(process);
        ResolvedProgram program = resolver_.resolve(order, socket_name_);
        if (recorder_) {
          program.environment[undo::recorder_variable] = socket_name_ + undo::recorder_suffix;
        }
        return program;
      });
      notes_.on_started(process);
    }
  } catch (const std::exception& error) {
    obstacle_ = {
        exit_status_for(error),
        fmt::format("{}: {}", name_with_host(fmt::format("cannot start rank {}", ordinal_of(process))),
                    error.what())};
  }
  handlers_.emit(obstacle_ ? control::Event{control::NotStarted{order.who, *obstacle_}}
                           : control::Started{order.who});
}

void Agent::tell(const control::Tell& order) {
  notes_.overhear(order.message);
  PacketChannel::Enclosure enclosed;
  const auto error = error_of([&] { enclosed = files_.enclosure_for(order.message); });
  const auto* answer = std::get_if<control::Answer>(&order.message);
  if (error && answer == nullptr) {
    throw Error(*error);
  }
  if (error) {
    tell({order.process,
          control::Answer{answer->ticket, control::Refusal{ErrorClass::no_mem, error->what()}}});
  } else if (job_of(order.process) == resolver_.plan().job) {
    links_.tell(order.process, order.message, std::move(enclosed));
  } else {
    neighbours_.answer(order.process, order.message, std::move(enclosed));
  }
}

void Agent::tell_all(const control::TellAll& order) {
  notes_.overhear(order.message);
  links_.tell_all(order, files_.enclosure_for(order.message));
  const auto* failed = std::get_if<control::Failed>(&order.message);
  if (failed != nullptr && !failed->is_settled &&
      job_of(*failed->processes.begin()) == resolver_.plan().job) {
    neighbours_.tell_all(order.message);
  }
}

void Agent::report_statuses() {
  RankStatuses statuses;
  for (const auto& [process, pid] : processes_.list_pids()) {
    const std::optional<control::Status> answer = links_.status_of(process);
    statuses.ranks[process] = {pid, !answer && is_stopped(pid), answer ? answer->waiting : std::nullopt};
  }
  handlers_.report(std::move(statuses));
}

void Agent::on_event(control::Event event) {
  if (const auto* said = std::get_if<control::Said>(&event); said != nullptr && try_to_serve(*said)) {
    return;
  }
  if (const auto* disconnected = std::get_if<control::Disconnected>(&event)) {
    processes_.note_disconnection(disconnected->who);
    notes_.on_detached(disconnected->who.process);
  } else if (std::holds_alternative<control::Exited>(event) ||
             std::holds_alternative<control::Killed>(event)) {
    notes_.on_ended(control::subject_of(event)->process);
    images_.forget(control::subject_of(event)->process);
  }
  handlers_.emit(std::move(event));
}

bool Agent::try_to_serve(const control::Said& said) {
  const auto* ask = std::get_if<control::Ask>(&said.message);
  if (try_to_relay(said)) {
    return true;
  }
  if (const auto* nudge = std::get_if<control::Nudge>(&said.message)) {
    nudge->host == resolver_.plan().host ? links_.nudge(nudge->process) : send(nudge->host, *nudge);
  } else if (const auto* request = std::get_if<control::SendNote>(&said.message)) {
    notes_.send(*request);
  } else if (ask != nullptr && std::holds_alternative<control::Fetch>(ask->question)) {
    transfers_.fetch(std::get<control::Fetch>(ask->question), [this, who = said.who,
                                                               ticket = ask->ticket](auto file) {
      links_.tell(who, control::Answer{ticket, file ? control::Reply{control::Fetched{}} : control::Done{}},
                  file);
    });
  } else {
    if (std::holds_alternative<control::Abort>(said.message)) {
      pipes_.catch_up(said.who.process);
    }
    return false;
  }
  return true;
}

bool Agent::try_to_relay(const control::Said& said) {
  if (resolver_.plan().host == home_host) {
    return neighbours_.try_to_relay(home_host, said);
  }
  // Only mpiexec's agent knows whether a question that is withdrawn has gone to another job.
  const bool is_for_others = neighbours_.is_for_others(said.message);
  if (is_for_others || std::holds_alternative<control::Withdraw>(said.message)) {
    send(home_host, said);
  }
  return is_for_others;
}

void Agent::on_attached(ProcessId process, control::Generation generation) {
  if (!address_.empty()) {
    links_.tell_if_welcomed(process, control::HostAddress{address_});
  }
  notes_.on_attached(process, generation);
}

void Agent::set_address(const std::string& address) {
  if (address_.empty()) {
    address_ = address;
    neighbours_.set_address(address);
    links_.tell_all({control::HostAddress{address}}, nullptr);
  }
}

void Agent::join_mesh(Mesh::Settings settings) {
  mesh_.emplace(loop_, std::move(settings),
                Mesh::Handlers{[this](HostId from, const PeerMessage& message) { hear(from, message); },
                               handlers_.report, handlers_.emit});
}

void Agent::send(HostId host, const PeerMessage& message) {
  if (mesh_) {
    mesh_->send(host, message);
  }
}

void Agent::hear(HostId from, const PeerMessage& message) {
  const Overloaded take{
      [&](const control::NoteArrived& news) { notes_.receive(from, news.note); },
      [&](const control::NoteReturned& news) { links_.tell_if_welcomed(news.note.from.process, news); },
      [&](const control::Nudge& nudge) { links_.nudge(nudge.process); },
      [&](const Pull& request) { transfers_.serve(from, request); },
      [&](const Pulled& reply) { transfers_.receive(from, reply); },
      [&](const control::Said& said) { neighbours_.try_to_relay(from, said); },
      [&](const FromAbroad& reply) { links_.tell(reply.who, reply.message, nullptr); },
  };
  std::visit(take, message);
}

void Agent::forget_host(HostId host) {
  if (mesh_) {
    mesh_->forget(host);
  }
  notes_.forget(host);
  transfers_.forget(host);
}

void Agent::clear() {
  images_.release({});
  images_.finish_revival();
  processes_.clear();
  if (recorder_ || !recorder_claim_) {
    recorder_.reset();
    recorder_claim_ = claim_recorder_name(socket_name_);
  }
  input_file_ = {};
  input_pipe_.reset();
  links_.hang_up_on_all();
  files_ = {};
  notes_.clear();
  report_ready();
}

void Agent::wind_up(const Callback& pass_on) {
  // How long the ranks' children, such as a `tee`, may take to pass on their last output.
  constexpr os::Nanoseconds stragglers_time = 500 * os::millisecond;
  processes_.signal_all(SIGKILL);
  Timer deadline(loop_, [] {});
  deadline.start(stragglers_time);
  loop_.run_until([&] {
    pass_on();
    return (processes_.count() == 0 && !pipes_.are_any_open()) || !deadline.running();
  });
  processes_.sweep();
  recorder_.reset();
  if (input_pipe_) {
    input_pipe_->report();
  }
  pipes_.close_all();
}

void Agent::report_ready() {
  handlers_.emit(control::HostReady{resolver_.plan().host, resolver_.count_processors(), store_capacity()});
}

}  // namespace ductile::launcher
