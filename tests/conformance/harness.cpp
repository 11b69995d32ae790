// Runs the registered cases, or those whose names hold the program's argument.
//
// With CONFORMANCE_ENDPOINTS=3,0,2 the ranks are endpoints: that many threads in each process.
#include "harness.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <thread>

namespace conformance {
namespace {

struct Entry {
  const char* name;
  Case* run;
  int min_ranks;
  Needs needs;
};

std::vector<Entry>& cases() {
  static std::vector<Entry> entries;
  return entries;
}

thread_local const char* running_case = "a thread or the start";
const char* const endpoint_counts = std::getenv("CONFORMANCE_ENDPOINTS");

std::string message_of(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return text.data();
}

/// Each case gets a communicator of its own, so that it cannot see what another left behind.
bool run_case(const Entry& entry, MPI_Comm parent) {
  World world{};
  OK(MPI_Comm_rank(parent, &world.rank));
  OK(MPI_Comm_size(parent, &world.size));
  if (world.size < entry.min_ranks || (entry.needs == Needs::process && endpoint_counts != nullptr)) {
    return false;
  }
  running_case = entry.name;
  OK(MPI_Comm_dup(parent, &world.comm));
  entry.run(world);
  OK(MPI_Barrier(world.comm));
  OK(MPI_Comm_free(&world.comm));
  return true;
}

void run_cases(const char* filter, MPI_Comm ranks) {
  int passed = 0;
  for (const Entry& entry : cases()) {
    if (std::strstr(entry.name, filter) != nullptr && run_case(entry, ranks)) {
      ++passed;
    }
  }
  CHECK(passed > 0);
  int rank = 0;
  OK(MPI_Comm_rank(ranks, &rank));
  if (rank == 0) {
    std::printf("%d cases passed\n", passed);
  }
}

void run_cases_on_endpoints(const char* filter) {
  int process = 0;
  OK(MPI_Comm_rank(MPI_COMM_WORLD, &process));
  std::istringstream counts(endpoint_counts);
  std::string count;
  for (int index = 0; index <= process; ++index) {
    CHECK(std::getline(counts, count, ','));
  }
  std::vector<MPI_Comm> handles(std::stoi(count));
  OK(MPIX_Comm_create_endpoints(MPI_COMM_WORLD, std::stoi(count), MPI_INFO_NULL, handles.data()));
  on_threads(std::stoi(count), [&](int index) {
    run_cases(filter, handles[index]);
    OK(MPI_Comm_free(&handles[index]));
  });
}

/// Communicators spread over lanes only under MPI_THREAD_MULTIPLE, so a lower level is tested too.
int wanted_thread_level() {
  const bool is_threaded = std::getenv("CONFORMANCE_THREADS") != nullptr || endpoint_counts != nullptr;
  return is_threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
}

}  // namespace

bool add_case(const char* name, Case* run, int min_ranks, Needs needs) noexcept {
  cases().push_back({name, run, min_ranks, needs});
  return true;
}

void on_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::thread> threads(count);
  for (int index = 0; index < count; ++index) {
    threads[index] = std::thread([&work, index, name = running_case] {
      running_case = name;
      work(index);
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
}

void fail(const char* file, int line, const std::string& what) {
  int rank = -1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::fprintf(stderr, "%s:%d: %s, rank %d: %s\n", file, line, running_case, rank, what.c_str());
  MPI_Abort(MPI_COMM_WORLD, 1);
  std::abort();
}

void check_error(const char* file, int line, const char* call, int code, int expected, const char* mention) {
  if (code == MPI_SUCCESS && expected == MPI_SUCCESS) {
    return;
  }
  int error_class = MPI_SUCCESS;
  MPI_Error_class(code, &error_class);
  const std::string message = message_of(code);
  if (error_class != expected || message.find(mention) == std::string::npos) {
    fail(file, line,
         std::string(call) + " gave class " + show(error_class) + ", " + show(message) + "; wanted class " +
             show(expected) + " and a mention of " + show(mention));
  }
}

}  // namespace conformance

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, conformance::wanted_thread_level(), &provided);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  const char* filter = argc > 1 ? argv[1] : "";
  if (conformance::endpoint_counts != nullptr) {
    conformance::run_cases_on_endpoints(filter);
  } else {
    conformance::run_cases(filter, MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
