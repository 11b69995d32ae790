#include "launcher/agent/agent.hpp"

#include <csignal>

#include "base/error_of.hpp"
#include "base/overloaded.hpp"
#include "launcher/binding/binding.hpp"
#include "launcher/checkpoint/legacy/link_2.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/process/foreign_mpi.hpp"
#include "launcher/process/host_memory.hpp"
#include "launcher/process/process_table.hpp"

namespace ductile::launcher {
namespace {

/// The store may take three quarters of the memory. The rest is for the program's other data, and for the
/// system.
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
      resolver_(resolver),
      pipes_(pipes),
      handlers_(std::move(handlers)),
      socket_name_(sockets.name),
      recorder_claim_(claim_recorder_name(socket_name_)),
      core_({resolver.plan().job, resolver.plan().host, legacy::oldest_link_version}, *this),
      links_(spawn_context_.loop, std::move(sockets.listener), core_),
      processes_(spawn_context, links_, pipes,
                 {resolver.plan().input_rank, [this](bool is_restored) { return open_input(is_restored); },
                  sockets.adopted, resolver.plan().shared_input, resolver.plan().tasks,
                  resolver.plan().library_folder},
                 [this](control::Event event) { core_.on_event(std::move(event)); }),
      other_jobs_(spawn_context_.loop, resolver.plan().job, std::move(sockets.number_claim),
                  {handlers_.emit,
                   [this](const OtherJobLinks::Requester& rank, const control::ToRank& message,
                          PacketChannel::Enclosure enclosed) {
                     rank.host == home_host
                         ? links_.send(rank.who, PackedMessage(message, std::move(enclosed)))
                         : send(rank.host, OtherJobReply{rank.who, message});
                   },
                   [this](const std::string& address) { set_address(address); }}),
      capture_({spawn_context_.loop, resolver.plan().host, socket_name_, links_, processes_, files_,
                handlers_.report}),
      images_(resolver.plan().host, files_),
      transfers_(files_, [this](HostId host, const PeerMessage& message) { send(host, message); }) {
  if (sockets.adopted) {
    files_.adopt_first_arena(std::move(sockets.adopted_arena));
  }
  report_ready();
}

void Agent::carry_out(const Order& order) {
  // A stopped rank never answers.
  constexpr os::Nanoseconds answer_time = 500 * os::millisecond;
  const Overloaded take{
      [&](const control::Tell& tell) { this->tell(tell); },
      [&](const control::SignalAll& all) { processes_.signal_all(all.signal); },
      [&](const control::Retire& retire) {
        files_.retire(retire.generation);
        core_.retire(retire.generation);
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
      [&](const PrepareCapture& step) { capture_.prepare(step); },
      [&](const StoreImages&) { capture_.store(); },
      [&](const ReleaseRanks&) { capture_.release(); },
      [&](const EndCapture& step) { capture_.end(step); },
      [&](const PrefetchImages& step) { HostImages::prefetch(step); },
      [&](const BeginRestore& step) { begin_restore(step); },
      [&](const FinishRestore&) { images_.finish_restore(); },
      [&](const CheckReturn& step) { handlers_.report(images_.check_return(step)); },
      [&](const TakeFilesBack&) { handlers_.report(images_.take_files_back()); },
      [&](const undo::Recording& recording) { record_files(recording); },
      [&](const undo::SequenceNumber& sequence) { recorder_->carry_out(sequence); },
      [&](const InputBytes& bytes) {
        if (input_pipe_) {
          input_pipe_->take(bytes);
        }
      },
      [&](const AskStatuses& question) {
        diagnoses_.forget();
        if (question.with_stacks) {
          core_.carry_out(control::TellAll{control::AskBacktraces{}});
        }
        core_.ask_statuses();
        status_deadline_.start(core_.has_all_statuses() ? 0 : answer_time);
      },
      [&](const AgentAddresses& addresses) { mesh_->learn(addresses); },
      [&](const NetworkWishes& wishes) {
        wishes_ = wishes;
        survey_if_due();
      },
      [&](const HostGone& gone) { forget_host(gone.host); },
      [&](const auto& about_processes) { core_.carry_out(about_processes); },
  };
  std::visit(take, order);
}

void Agent::do_deferred_work() {
  processes_.check_disconnections();
  core_.review_notes();
}

std::string Agent::name_with_host(const std::string& text) const {
  return resolver_.plan().host == home_host ? text
                                            : fmt::format("{} on {}", text, resolver_.plan().host_name);
}

void Agent::prepare(FunctionRef<void()> work) {
  try {
    work();
  } catch (const std::exception& error) {
    core_.fail_batch({exit_status_for(error), error.what()});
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

void Agent::begin_restore(const BeginRestore& order) {
  prepare([&] {
    if (const auto error = error_of([&] { images_.begin_restore(order, socket_name_); })) {
      fail(ErrorClass::other, "{}: {}", name_with_host(fmt::format("cannot restart from '{}'", order.folder)),
           error->what());
    }
  });
}

void Agent::suspend(const SuspendRanks& order) {
  std::map<ProcessId, TaskState> tasks = processes_.ask_task_states();
  for (const control::Incarnation who : links_.connected()) {
    if (const std::string& reason = tasks[who.process].obstacle; !reason.empty()) {
      return handlers_.emit(
          control::Said{who, control::Suspension{order.attempt, control::Suspension::Stage::failed, reason}});
    }
  }
  if (const auto error = error_of([&] { capture_.suspend(order); })) {
    handlers_.emit(control::StorageNews{order.attempt, control::StorageNews::Outcome::failed,
                                        name_with_host(error->what())});
  }
}

void Agent::write_images(const WriteImages& order) {
  HostSaved saved{order.attempt};
  std::optional<HostCapture::Refusal> refusal;
  const auto error = error_of([&] {
    if ((refusal = capture_.park_companions())) {
      return;
    }
    // All are parked, so none can print or read any more.
    std::map<ProcessId, os::Nanoseconds> times;
    for (const control::Incarnation who : links_.connected()) {
      pipes_.drain(who.process);
      times[who.process] = images_.time_of(who.process);
    }
    if (input_pipe_) {
      input_pipe_->report();
    }
    refusal = capture_.write(order, saved);
    for (SavedImage& image : saved.images) {
      image.time = times[*image.process];
    }
  });
  if (refusal) {
    return handlers_.emit(
        control::Said{refusal->who, control::Suspension{order.attempt, refusal->stage, refusal->reason}});
  }
  saved.failure = error ? std::optional<std::string>(error->what()) : std::nullopt;
  for (const auto& [process, state] : processes_.ask_task_states()) {
    if (state.input_position) {
      saved.input_positions[process] = *state.input_position;
    }
  }
  handlers_.report(std::move(saved));
}

void Agent::start_recorder(bool needs_lease) {
  if (!recorder_claim_) {
    fail(ErrorClass::other, "the socket name '{}{}' is taken", socket_name_, undo::recorder_suffix);
  }
  recorder_.emplace(spawn_context_, std::move(recorder_claim_), needs_lease,
                    audit_module_path(resolver_.plan().library_folder), handlers_.report);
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
    // Without a recorder, the ranks would go on in the directory that they have been copied from.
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
  // A restored rank gets a new pipe, since it may have read more input on another host meanwhile.
  if (!input_pipe_ || is_restored) {
    const ProcessId reader{number(first_process_of(resolver_.plan().job)) + *resolver_.plan().input_rank};
    const Callback starved = [this] {
      handlers_.emit(control::Broken{
          .reason =
              "the job waits for more standard input, which it had not yet been given at its checkpoint; "
              "give the restart the same input again, from its start"});
    };
    input_pipe_.emplace(
        spawn_context_.loop, ++input_pipes_,
        InputPipe::Handlers{handlers_.report, [this, reader] { return processes_.started_pid(reader); },
                            starved});
    input_pipe_->report();
  }
  return input_pipe_->read_end().get();
}

std::optional<control::Broken> Agent::start_process(const control::Start& order) {
  const ProcessId process = order.who.process;
  try {
    RankProcesses::Launch launch{.variables = variables_for(order, socket_name_)};
    images_.complete(launch, process);
    if (launch.restorer) {
      launch.restorer->spec.processors = resolver_.processors_of(process);
    } else {
      images_.forget(process);
    }
    if (recorder_) {
      launch.variables[undo::recorder_variable] = socket_name_ + undo::recorder_suffix;
    }
    launch.resolve = [&] { return resolver_.resolve(order, launch.variables); };
    processes_.start(order.who, launch);
    images_.note_start(process);
    return std::nullopt;
  } catch (const std::exception& error) {
    const std::string action = name_with_host(fmt::format("cannot start rank {}", ordinal_of(process)));
    return control::Broken{exit_status_for(error), fmt::format("{}: {}", action, error.what())};
  }
}

/// If the file that an answer needs cannot be made, only the question fails.
void Agent::tell(const control::Tell& order) {
  const auto* answer = std::get_if<control::Answer>(&order.message);
  const auto error =
      answer != nullptr ? error_of([&] { files_.enclosure_for(order.message); }) : std::nullopt;
  if (error) {
    return tell({order.process,
                 control::Answer{answer->ticket, control::Refusal{ErrorClass::no_mem, error->what()}}});
  }
  core_.carry_out(order);
}

void Agent::send_to_ranks(std::span<const ProcessId> recipients, const control::ToRank& message) {
  const PackedMessage packed(message, files_.enclosure_for(message));
  for (const ProcessId process : recipients) {
    links_.send(process, packed);
  }
}

void Agent::fetch(control::Incarnation who, control::Ticket ticket, const control::Fetch& request) {
  transfers_.fetch(request, [this, who, ticket](const PacketChannel::Enclosure& file) {
    const control::Answer answer{ticket, file ? control::Reply{control::Fetched{}} : control::Done{}};
    links_.send(who, PackedMessage(answer, file));
  });
}

void Agent::report_statuses() {
  RankStatuses statuses;
  for (const auto& [process, pid] : processes_.list_pids()) {
    const std::optional<control::Status> answer = core_.status_of(process);
    RankStatus& status = statuses.ranks[process] = diagnoses_.status_of(process);
    status.pid = pid;
    status.is_stopped = !answer && is_stopped(pid);
    status.waiting = answer ? answer->waiting : std::nullopt;
  }
  diagnoses_.forget();
  handlers_.report(std::move(statuses));
}

void Agent::send_to_controller(control::Event event) {
  const auto* said = std::get_if<control::Said>(&event);
  if (said != nullptr && (std::holds_alternative<control::Abort>(said->message) ||
                          std::holds_alternative<control::Backtraces>(said->message))) {
    pipes_.catch_up(said->who.process);
  }
  processes_.overhear(event);
  if (said != nullptr &&
      (diagnoses_.try_to_hear(*said) || std::holds_alternative<control::Exiting>(said->message))) {
    return;
  }
  if (const auto* disconnected = std::get_if<control::Disconnected>(&event)) {
    processes_.note_disconnection(disconnected->who);
  } else if (std::holds_alternative<control::Exited>(event) ||
             std::holds_alternative<control::Killed>(event)) {
    images_.forget(control::subject_of(event)->process);
  }
  handlers_.emit(std::move(event));
}

void Agent::set_address(const std::string& address) {
  if (core_.try_to_set_address(address)) {
    other_jobs_.set_address(address);
    survey_if_due();
  }
}

void Agent::survey_if_due() {
  if (wishes_ && !core_.address().empty()) {
    survey_.emplace(spawn_context_, *wishes_, core_.address(), resolver_.plan().programs.front().environment,
                    handlers_.report);
    wishes_.reset();
  }
}

void Agent::join_mesh(Mesh::Settings settings) {
  mesh_.emplace(spawn_context_.loop, std::move(settings),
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
      [&](const agent::CoreMessage& inner) { core_.on_message(from, inner); },
      [&](const StoreRead& request) { transfers_.serve(from, request); },
      [&](const StoreReadReply& reply) { transfers_.receive(from, reply); },
      [&](const OtherJobReply& reply) { links_.send(reply.who, PackedMessage(reply.message)); },
  };
  std::visit(take, message);
}

void Agent::forget_host(HostId host) {
  if (mesh_) {
    mesh_->forget(host);
  }
  core_.forget_host(host);
  transfers_.forget(host);
}

void Agent::clear() {
  capture_.release();
  capture_.end({});
  images_.finish_restore();
  processes_.clear();
  if (recorder_ || !recorder_claim_) {
    recorder_.reset();
    recorder_claim_ = claim_recorder_name(socket_name_);
  }
  input_file_ = {};
  input_pipe_.reset();
  links_.hang_up_on_all();
  files_ = {};
  wishes_.reset();
  survey_.reset();
  core_.clear();
  report_ready();
}

void Agent::shut_down(const Callback& pass_on) {
  // How long the ranks' children, such as a `tee`, may take to pass on their last output.
  constexpr os::Nanoseconds last_output_time = 500 * os::millisecond;
  capture_.end({});
  processes_.signal_all(SIGKILL);
  Timer deadline(spawn_context_.loop, [] {});
  deadline.start(last_output_time);
  spawn_context_.loop.run_until([&] {
    pass_on();
    return (processes_.count() == 0 && !pipes_.are_any_open()) || !deadline.running();
  });
  spawn_context_.reaper.kill_descendants();
  processes_.clear_tasks();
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
