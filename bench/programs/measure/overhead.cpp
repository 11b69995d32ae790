// What checkpoint support costs a program that is never saved.

#include <mpi.h>
#include <poll.h>

#include "measure.hpp"

namespace ductile::bench {
namespace {

/// The time of the first call, which `note_start` makes.
double time_before_constructors() {
  static const double time = seconds_now();
  return time;
}

/// The loader calls these before the libraries' constructors, and initialises the program after them.
[[gnu::used, gnu::section(".preinit_array")]] void (*const note_start)() = [] { time_before_constructors(); };
const double time_after_constructors = seconds_now();

void library_set_up(const Request& request) {
  report(request, 1e6 * largest_of_all_ranks(time_after_constructors - time_before_constructors()));
}

/// `compute:OPERATIONS`, of which each needs the one before.
void compute(const Request& request) {
  const int operations = request.numbers.at(0);
  double value = 0;
  report_times(request, 1, [&](long steps) {
    for (long step = 0; step < steps; ++step) {
      for (int operation = 0; operation < operations; ++operation) {
        value = 0.5 * value + 1;
      }
      ::poll(nullptr, 0, 0);
      MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
  });
  expect(value > 1 && value <= 2, "the limit of the series");
}

}  // namespace

Catalogue overhead_measurements() {
  return {{"compute", compute}, {"library-set-up", library_set_up}};
}

}  // namespace ductile::bench
