// Usage: measure [--threads] (REQUEST... | --turns FOLDER)
// Makes the measurements named on the command line, or those that a driver orders as turns.hpp describes.
// Rank 0 prints JSON Lines: each request's samples, then its outcome.

#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <sstream>

#include "measure.hpp"
#include "turns.hpp"

namespace ductile::bench {
namespace {

Catalogue all_measurements() {
  Catalogue all = point_to_point_measurements();
  all.merge(draining_measurements());
  all.merge(collective_measurements());
  all.merge(one_sided_measurements());
  all.merge(sweep_measurements());
  all.merge(file_measurements());
  all.merge(hardware_measurements());
  all.merge(resource_measurements());
  all.merge(thread_measurements());
  all.merge(recovery_measurements());
  all.merge(store_measurements());
  all.merge(resizing_measurements());
  all.merge(overhead_measurements());
  return all;
}

void measure(const std::string& text) {
  std::istringstream fields(text);
  std::string name;
  std::getline(fields, name, ':');
  Request request{text, {}};
  if (world_size() > 2) {
    // Ranks may share cores, and a sample must then span several time slices.
    request.pace.seconds = 0.02;
  }
  for (std::string number; std::getline(fields, number, ':');) {
    request.numbers.push_back(std::stoi(number));
  }

  const Catalogue catalogue = all_measurements();
  expect(catalogue.contains(name), "the name of a measurement, not " + name);
  try {
    catalogue.at(name)(request);
    // No outcome is printed before every rank has checked its data.
    MPI_Barrier(MPI_COMM_WORLD);
    report_outcome(request, "done");
  } catch (const Unsupported&) {
    report_outcome(request, "unsupported");
  }
}

void measure_or_abort(const std::string& text) {
  try {
    measure(text);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", text.c_str(), error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

void measure_all(const std::vector<std::string>& words) {
  if (words.size() != 2 || words[0] != "--turns") {
    std::for_each(words.begin(), words.end(), measure_or_abort);
    return;
  }
  join_turns(words[1]);
  // No other job's turn is to overlap with a rank that is still starting.
  MPI_Barrier(MPI_COMM_WORLD);
  report_outcome({}, "ready");
  while (const auto request = await_order()) {
    measure_or_abort(*request);
  }
}

}  // namespace
}  // namespace ductile::bench

int main(int argc, char** argv) {
  // No library is made to pay for a thread level that the measurements do not use.
  const bool has_threads = argc > 1 && std::string_view(argv[1]) == "--threads";
  int provided = 0;
  MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  ductile::bench::measure_all({argv + (has_threads ? 2 : 1), argv + argc});
  MPI_Finalize();
}
