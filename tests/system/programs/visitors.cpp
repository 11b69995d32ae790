// Two jobs that meet, wherever their ranks are. The second argument names the service, or the socket.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "scenario.hpp"

using namespace scenario;

namespace {

char** arguments = nullptr;

const char* service() {
  return arguments[2];
}

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

/// Waits without making an MPI call.
void await_file(const char* name) {
  while (!std::filesystem::exists(name)) {
    ::usleep(5000);
  }
}

MPI_Comm accept_client() {
  std::array<char, MPI_MAX_PORT_NAME> port{};
  const bool is_root = world_rank() == world_size() - 1;
  if (is_root) {
    MPI_Open_port(MPI_INFO_NULL, port.data());
    MPI_Publish_name(service(), MPI_INFO_NULL, port.data());
  }
  MPI_Comm client = MPI_COMM_NULL;
  MPI_Comm_accept(port.data(), MPI_INFO_NULL, world_size() - 1, MPI_COMM_WORLD, &client);
  if (is_root) {
    MPI_Unpublish_name(service(), MPI_INFO_NULL, port.data());
    MPI_Close_port(port.data());
  }
  return client;
}

MPI_Comm find_server() {
  std::array<char, MPI_MAX_PORT_NAME> port{};
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  while (world_rank() == 0 && MPI_Lookup_name(service(), MPI_INFO_NULL, port.data()) != MPI_SUCCESS) {
    ::usleep(5000);
  }
  MPI_Comm server = MPI_COMM_NULL;
  MPI_Comm_connect(port.data(), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &server);
  return server;
}

void exchange(MPI_Comm all, int count) {
  const auto value = [&](int from, int to) { return 1000 * from + to + count; };
  std::vector<int> outgoing;
  std::vector<int> expected;
  for (int peer = 0; peer < size_of(all); ++peer) {
    outgoing.insert(outgoing.end(), count, value(rank_in(all), peer));
    expected.insert(expected.end(), count, value(peer, rank_in(all)));
  }
  std::vector<int> incoming(expected.size());
  MPI_Alltoall(outgoing.data(), count, MPI_INT, incoming.data(), count, MPI_INT, all);
  REQUIRE(incoming == expected);
}

/// Each adds one to every member's counter.
void count_in_window(MPI_Comm comm, decltype(&MPI_Win_allocate) allocate) {
  int* counter = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, comm, static_cast<void*>(&counter), &window);
  *counter = 0;
  MPI_Win_fence(0, window);
  const int one = 1;
  for (int target = 0; target < size_of(comm); ++target) {
    MPI_Accumulate(&one, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, window);
  }
  MPI_Win_fence(0, window);
  REQUIRE(*counter == size_of(comm));
  MPI_Win_free(&window);
}

/// Each rank says how many share its memory.
void converse(MPI_Comm others) {
  MPI_Comm all = MPI_COMM_NULL;
  MPI_Comm near = MPI_COMM_NULL;
  MPI_Intercomm_merge(others, 0, &all);
  exchange(all, 1);
  exchange(all, 100000);
  count_in_window(all, MPI_Win_allocate);
  MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &near);
  count_in_window(near, MPI_Win_allocate_shared);
  say(std::to_string(size_of(near)) + " of " + std::to_string(size_of(all)));
  MPI_Comm_free(&near);
  MPI_Comm_free(&all);
  MPI_Comm_disconnect(&others);
}

void serve() {
  for (int client = 0; client < std::atoi(arguments[3]); ++client) {
    converse(accept_client());
  }
}

/// The job that binds the socket first listens, and the other connects.
void join() {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string_view(service()).copy(address.sun_path, sizeof address.sun_path - 1);
  const auto* name = reinterpret_cast<const sockaddr*>(&address);
  int socket = ::socket(AF_UNIX, SOCK_STREAM, 0);
  if (::bind(socket, name, sizeof address) == 0) {
    REQUIRE(::listen(socket, 1) == 0);
    socket = ::accept(socket, nullptr, nullptr);
  } else {
    while (::connect(socket, name, sizeof address) != 0) {
      ::usleep(5000);
    }
  }
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Comm_join(socket, &other);
  converse(other);
}

/// Sends to and receives from the other job's last rank. Both fail once the test has ended that rank.
void outlive() {
  MPI_Comm client = accept_client();
  MPI_Comm_set_errhandler(client, MPI_ERRORS_RETURN);
  int size = 0;
  MPI_Comm_remote_size(client, &size);
  MPI_Barrier(client);
  std::vector<char> data(1 << 20);
  REQUIRE(MPI_Send(data.data(), static_cast<int>(data.size()), MPI_CHAR, size - 1, 0, client) ==
          MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Recv(nullptr, 0, MPI_INT, size - 1, 0, client, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  say("outlived");
}

void idle() {
  MPI_Comm server = find_server();
  MPI_Barrier(server);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == world_size() - 1) {
    say(std::to_string(::getpid()) + " " + std::to_string(::getppid()));
  }
  await_file("stop");
}

void receive_late() {
  MPI_Comm client = accept_client();
  await_file("stop");
  int value = 0;
  MPI_Recv(&value, 1, MPI_INT, 0, 0, client, MPI_STATUS_IGNORE);
  say(std::to_string(value));
}

void send_and_leave() {
  const int value = 42;
  MPI_Send(&value, 1, MPI_INT, 0, 0, find_server());
}

/// The child is on the host that the third argument names.
void grow() {
  MPI_Comm server = find_server();
  MPI_Info place = MPI_INFO_NULL;
  MPI_Info_create(&place);
  MPI_Info_set(place, "host", arguments[3]);
  std::string scenario = "child";
  std::array<char*, 2> words{scenario.data(), nullptr};
  MPI_Comm child = MPI_COMM_NULL;
  const int result =
      MPI_Comm_spawn(arguments[0], words.data(), 1, place, 0, MPI_COMM_SELF, &child, MPI_ERRCODES_IGNORE);
  say(result == MPI_SUCCESS ? "grown" : "refused");
  MPI_Info_free(&place);
  converse(server);
}

}  // namespace

int main(int argc, char** argv) {
  arguments = argv;
  MPI_Init(&argc, &argv);
  play(argc, argv,
       {{"serve", serve},
        {"visit", [] { converse(find_server()); }},
        {"join", join},
        {"outlive", outlive},
        {"idle", idle},
        {"receive-late", receive_late},
        {"send-and-leave", send_and_leave},
        {"grow", grow},
        {"child", [] {}}});
  return MPI_Finalize();
}
