// Spawning, and connecting within a job and between two. A spawned process plays the scenario that it is
// given.
#include <filesystem>

#include "sets.hpp"

using namespace scenario;

namespace {

const char* self = nullptr;
const char* parameter = "";

MPI_Comm parent() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_get_parent(&comm);
  return comm;
}

int try_to_spawn(std::string scenario, int count, MPI_Comm comm, MPI_Comm& children) {
  std::array<char*, 2> arguments{scenario.data(), nullptr};
  return MPI_Comm_spawn(self, arguments.data(), count, MPI_INFO_NULL, 0, comm, &children,
                        MPI_ERRCODES_IGNORE);
}

MPI_Comm spawn(const char* scenario, int count, MPI_Comm comm) {
  MPI_Comm children = MPI_COMM_NULL;
  REQUIRE(try_to_spawn(scenario, count, comm, children) == MPI_SUCCESS);
  return children;
}

/// Both sides merge the intercommunicator, check an allreduce, and disconnect.
void converse(MPI_Comm others, bool is_high) {
  int remote_size = 0;
  std::vector<int> data(100000, 1);
  MPI_Comm all = MPI_COMM_NULL;
  MPI_Comm_remote_size(others, &remote_size);
  MPI_Intercomm_merge(others, is_high ? 1 : 0, &all);
  REQUIRE(MPI_Allreduce(MPI_IN_PLACE, data.data(), static_cast<int>(data.size()), MPI_INT, MPI_SUM, all) ==
          MPI_SUCCESS);
  REQUIRE(data.back() == size_of(others) + remote_size);
  MPI_Comm_free(&all);
  REQUIRE(MPI_Comm_disconnect(&others) == MPI_SUCCESS);
}

void be_a_child() {
  REQUIRE(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPIX_ERRORS_REINIT_SYNC) == MPIX_ERR_REINIT);
  REQUIRE(is_newcomer() && fact(job, "mpi_included") == "False");
  converse(parent(), true);
  REQUIRE(parent() == MPI_COMM_NULL);
}

int attribute(int keyval) {
  int* value = nullptr;
  int flag = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, keyval, static_cast<void*>(&value), &flag);
  return *value;
}

void describe_self() {
  const char* colour = std::getenv("COLOUR");
  std::printf("%d of %d, program %d, [%s] in %s, %s, universe %d\n", world_rank(), world_size(),
              attribute(MPI_APPNUM), parameter, std::filesystem::current_path().filename().c_str(),
              colour != nullptr ? colour : "plain", attribute(MPI_UNIVERSE_SIZE));
  converse(parent(), true);
}

void spawn_several_programs() {
  std::array<std::string, 3> words{self, "describe", "two  words; $HOME"};
  std::array<char*, 3> first{words[1].data(), words[2].data(), nullptr};
  std::array<char*, 2> second{words[1].data(), nullptr};
  std::array commands{words[0].data(), words[0].data()};
  std::array arguments{first.data(), second.data()};
  const Hints elsewhere{{"wdir", "inner"}, {"env", "COLOUR=red"}};
  const std::array infos{elsewhere.get(), MPI_INFO_NULL};
  const std::array counts{1, 2};
  std::array codes{-1, -1, -1};
  MPI_Comm children = MPI_COMM_NULL;
  const bool is_root = world_rank() == 1;
  MPI_Comm_spawn_multiple(is_root ? 2 : -5, is_root ? commands.data() : nullptr, arguments.data(),
                          counts.data(), infos.data(), 1, MPI_COMM_WORLD, &children, codes.data());
  REQUIRE(codes == (std::array{0, 0, 0}));
  REQUIRE(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPIX_ERRORS_REINIT_SYNC) == MPIX_ERR_REINIT);
  converse(children, false);
}

void fail_to_spawn() {
  MPI_Comm children = MPI_COMM_NULL;
  for (const char* command : {"/no/such/program", "false", "true"}) {
    std::array codes{-1, -1};
    REQUIRE(MPI_Comm_spawn(command, MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                           codes.data()) == MPI_ERR_SPAWN);
    REQUIRE(children == MPI_COMM_NULL && codes[1] == MPI_ERR_SPAWN);
  }
  REQUIRE(try_to_spawn("child", 3, MPI_COMM_WORLD, children) == MPI_ERR_SPAWN);
  REQUIRE(try_to_spawn("child", -1, MPI_COMM_WORLD, children) == MPI_ERR_ARG);
  converse(spawn("child", 2, MPI_COMM_WORLD), false);
}

/// Counts the entries of a folder in /proc/PID, or the lines of a file there that name the arena.
long count_in(pid_t pid, const char* name) {
  const std::string path = "/proc/" + std::to_string(pid) + '/' + name;
  if (std::filesystem::is_directory(path)) {
    return std::distance(std::filesystem::directory_iterator(path), {});
  }
  long lines = 0;
  std::FILE* file = std::fopen(path.c_str(), "r");
  for (std::array<char, 4096> line{}; std::fgets(line.data(), line.size(), file) != nullptr;) {
    lines += std::string_view(line.data()).find("ductile-arena") != std::string_view::npos ? 1 : 0;
  }
  std::fclose(file);
  return lines;
}

/// Each child leaves 2 MiB of the arena behind, so that would soon take many mappings if it were never
/// renewed.
void spawn_again_and_again() {
  const long descriptors = count_in(::getpid(), "fd");
  const long launchers = count_in(::getppid(), "fd");
  for (int left = std::atoi(parameter); left > 0; --left) {
    converse(spawn("child", 1, MPI_COMM_SELF), false);
  }
  // The last children may not have ended yet.
  while (world_size() == 1 && count_in(::getppid(), "fd") > launchers + 1) {
    ::usleep(1000);
  }
  REQUIRE(count_in(::getpid(), "fd") <= descriptors + 2 &&
          (world_size() > 1 || count_in(::getpid(), "maps") <= 6));
}

/// The way in which ULFM programs get their size back. Each time the first rank dies, so all are replaced in
/// turn.
void repair() {
  constexpr int repairs = 5;
  MPI_Comm comm = MPI_COMM_NULL;
  int round = 0;
  parent() != MPI_COMM_NULL ? MPI_Intercomm_merge(parent(), 1, &comm) : MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  while (true) {
    int rank = 0;
    int is_ready = 1;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(comm, &rank);
    REQUIRE(MPI_Bcast(&round, 1, MPI_INT, 0, comm) == MPI_SUCCESS && size_of(comm) == 3);
    MPIX_Comm_agree(comm, &is_ready);
    if (round++ == repairs) {
      std::printf("%d\n", rank);
      return;
    }
    if (rank == 0) {
      die();
    }
    REQUIRE(MPI_Barrier(comm) != MPI_SUCCESS);
    MPI_Comm survivors = MPI_COMM_NULL;
    MPIX_Comm_revoke(comm);
    MPIX_Comm_shrink(comm, &survivors);
    MPI_Intercomm_merge(spawn("repair", 1, survivors), 0, &comm);
  }
}

/// Parents and children each revoke their own world.
void revoke_each_world() {
  MPI_Comm others = parent() != MPI_COMM_NULL ? parent() : spawn("revoke", 2, MPI_COMM_WORLD);
  REQUIRE(MPIX_Store_commit(MPI_COMM_SELF) == MPI_SUCCESS);
  MPIX_Comm_revoke(MPI_COMM_SELF);
  MPI_Barrier(others);
  REQUIRE(world_rank() == 0 ? MPIX_Comm_revoke(MPI_COMM_WORLD) == MPI_SUCCESS
                            : MPI_Barrier(MPI_COMM_WORLD) == MPIX_ERR_REVOKED);
}

/// The first child ends abnormally once the parent has disconnected too. The second waits until it is ended.
void fail_after_disconnecting(void (*end_abnormally)()) {
  const pid_t own = ::getpid();
  MPI_Comm others = parent();
  MPI_Send(&own, sizeof own, MPI_BYTE, 0, 0, others);
  MPI_Comm_disconnect(&others);
  std::array<char, MPI_MAX_PORT_NAME> port{};
  while (world_rank() != 0 || MPI_Lookup_name(parameter, MPI_INFO_NULL, port.data()) != MPI_SUCCESS) {
    ::usleep(1000);
  }
  end_abnormally();
}

void outlive_disconnected_children() {
  std::array<std::string, 2> words{parameter, "parted " + std::to_string(::getpid())};
  std::array<char*, 3> arguments{words[0].data(), words[1].data(), nullptr};
  std::array<pid_t, 2> pids{};
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_spawn(self, arguments.data(), 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
  for (pid_t& pid : pids) {
    MPI_Recv(&pid, sizeof pid, MPI_BYTE, MPI_ANY_SOURCE, 0, children, MPI_STATUS_IGNORE);
  }
  MPI_Comm_disconnect(&children);
  REQUIRE(MPI_Publish_name(words[1].c_str(), MPI_INFO_NULL, "ready") == MPI_SUCCESS);
  while (::kill(pids[0], 0) == 0 || ::kill(pids[1], 0) == 0) {
    ::usleep(1000);
  }
  converse(spawn("child", 1, MPI_COMM_WORLD), false);
  std::puts("the parent went on");
}

std::string service() {
  return std::string("service ") + parameter;
}

MPI_Comm accept_client(MPI_Comm comm, bool is_root) {
  std::array<char, MPI_MAX_PORT_NAME> port{};
  MPI_Comm client = MPI_COMM_NULL;
  if (is_root) {
    MPI_Open_port(MPI_INFO_NULL, port.data());
    REQUIRE(MPI_Publish_name(service().c_str(), MPI_INFO_NULL, port.data()) == MPI_SUCCESS);
    REQUIRE(MPI_Publish_name(service().c_str(), MPI_INFO_NULL, port.data()) == MPI_ERR_SERVICE);
  }
  REQUIRE(MPI_Comm_accept(is_root ? port.data() : nullptr, MPI_INFO_NULL, 0, comm, &client) == MPI_SUCCESS);
  if (is_root) {
    REQUIRE(MPI_Unpublish_name(service().c_str(), MPI_INFO_NULL, port.data()) == MPI_SUCCESS);
    REQUIRE(MPI_Close_port(port.data()) == MPI_SUCCESS);
  }
  return client;
}

MPI_Comm find_server(MPI_Comm comm) {
  std::array<char, MPI_MAX_PORT_NAME> port{};
  MPI_Comm server = MPI_COMM_NULL;
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  while (rank == 0 && MPI_Lookup_name(service().c_str(), MPI_INFO_NULL, port.data()) != MPI_SUCCESS) {
    ::usleep(5000);
  }
  REQUIRE(MPI_Comm_connect(port.data(), MPI_INFO_NULL, 0, comm, &server) == MPI_SUCCESS);
  return server;
}

void connect_halves() {
  const bool is_server = world_rank() % 2 == 0;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, is_server ? 0 : 1, 0, &half);
  converse(is_server ? accept_client(half, world_rank() == 0) : find_server(half), !is_server);
}

void misuse_ports() {
  std::array<char, MPI_MAX_PORT_NAME> port{};
  MPI_Comm other = MPI_COMM_NULL;
  const auto connect = [&](const char* name) {
    return MPI_Comm_connect(name, Hints{{"timeout", "0.01"}}.get(), 0, MPI_COMM_WORLD, &other);
  };
  MPI_Open_port(MPI_INFO_NULL, port.data());
  REQUIRE(connect("nonsense") == MPI_ERR_PORT && connect(port.data()) == MPI_ERR_PORT);
  REQUIRE(MPI_Comm_connect(port.data(), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other) == MPI_ERR_PORT);
  REQUIRE(MPI_Close_port(port.data()) == MPI_SUCCESS && MPI_Close_port(port.data()) == MPI_ERR_PORT);
  REQUIRE(MPI_Comm_accept(port.data(), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other) == MPI_ERR_PORT);
  REQUIRE(MPI_Unpublish_name("unknown", MPI_INFO_NULL, port.data()) == MPI_ERR_SERVICE);
  REQUIRE(MPI_Lookup_name(service().c_str(), MPI_INFO_NULL, port.data()) == MPI_ERR_NAME);
}

void outlive_a_client() {
  MPI_Comm client = accept_client(MPI_COMM_WORLD, world_rank() == 0);
  MPI_Send(nullptr, 0, MPI_INT, 0, 0, client);
  REQUIRE(MPI_Recv(nullptr, 0, MPI_INT, 0, 0, client, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
}

void die_as_a_client() {
  MPI_Recv(nullptr, 0, MPI_INT, 0, 0, find_server(MPI_COMM_WORLD), MPI_STATUS_IGNORE);
  die();
}

void join() {
  MPI_Comm other = MPI_COMM_NULL;
  REQUIRE(MPI_Comm_join(std::atoi(parameter), &other) == MPI_SUCCESS);
  converse(other, false);
}

}  // namespace

int main(int argc, char** argv) {
  self = argv[0];
  parameter = argc > 2 ? argv[2] : "";
  start(MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  play(argc, argv,
       {{"child", be_a_child},
        {"describe", describe_self},
        {"spawn", [] { converse(spawn("child", 2, MPI_COMM_WORLD), false); }},
        {"abort", [] { spawn("child", 1, MPI_COMM_WORLD), MPI_Abort(MPI_COMM_WORLD, 7); }},
        {"several", spawn_several_programs},
        {"fail", fail_to_spawn},
        {"again", spawn_again_and_again},
        {"repair", repair},
        {"revoke", revoke_each_world},
        {"part", outlive_disconnected_children},
        {"part-and-die", [] { fail_after_disconnecting([] { die(); }); }},
        {"part-and-abort", [] { fail_after_disconnecting([] { MPI_Abort(MPI_COMM_WORLD, 7); }); }},
        {"halves", connect_halves},
        {"ports", misuse_ports},
        {"serve", [] { converse(accept_client(MPI_COMM_WORLD, world_rank() == 0), false); }},
        {"visit", [] { converse(find_server(MPI_COMM_WORLD), true); }},
        {"outlive", outlive_a_client},
        {"die", die_as_a_client},
        {"join", join}});
  MPI_Session_finalize(&session());
  return MPI_Finalize();
}
