#pragma once

#include <mpi.h>

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace ductile::bench {

/// How many samples `report_times` takes, and how long each lasts. They are short, so that few of them
/// straddle a change in the distance between the cores. A job that takes turns gets their number from its
/// driver.
struct Pace {
  int samples = 5;
  double seconds = 0.008;
};

/// One measurement to make, written on the command line as `name:number:number`.
struct Request {
  std::string text;
  std::vector<int> numbers;
  Pace pace{};
  /// The ranks that `report_times` times. They are the world's first.
  MPI_Comm team = MPI_COMM_WORLD;
};

/// Every rank calls a measurement, and it reports its samples.
using Measurement = void (*)(const Request&);
using Catalogue = std::map<std::string, Measurement>;

Catalogue point_to_point_measurements();
Catalogue draining_measurements();
Catalogue collective_measurements();
Catalogue one_sided_measurements();
Catalogue sweep_measurements();
Catalogue file_measurements();
Catalogue hardware_measurements();
Catalogue resource_measurements();
Catalogue thread_measurements();
Catalogue recovery_measurements();
Catalogue store_measurements();
Catalogue resizing_measurements();
Catalogue overhead_measurements();

/// Thrown at every rank by a measurement that the library lacks the functions for.
struct Unsupported : std::exception {};

/// Prints rank 0's `value` as a sample. The bare trips around it are in microseconds, or 0 if not measured.
void report(const Request& request, double value, double trip_before = 0, double trip_after = 0);

/// Prints how far the request has come, and sends off all that has been printed.
void report_outcome(const Request& request, const char* outcome);

/// Reports samples of the microseconds per operation. `repeat(n)` does n times `operations_each` of them.
void report_times(const Request& request, int operations_each, const std::function<void(long)>& repeat);
/// The same, where `time_trip` measures the bare trip between the two that take part.
void report_times(const Request& request, int operations_each, const std::function<void(long)>& repeat,
                  const std::function<double()>& time_trip);

/// The amount on the line `field: N kB` of a file in /proc/self.
double own_mebibytes(const std::string& file, const std::string& field);

int world_rank();
int world_size();
double seconds_now();
double largest_of_all_ranks(double value, MPI_Comm team = MPI_COMM_WORLD);

/// Gives the calling thread the machine's core of that number, whatever the launcher has bound it to.
void bind_to_core(int side);

/// Keeps a wrong answer from counting as a fast one.
void expect(bool holds, const std::string& what);

bool is_filled_with(std::span<const unsigned char> bytes, int byte);

/// A buffer that starts on a page, so that where the allocator puts it does not change the time.
class Pages {
 public:
  /// The pages hold zeros and take no memory until they are written.
  explicit Pages(std::size_t size);
  Pages(std::size_t size, int byte);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  unsigned char* data() const { return data_; }
  bool holds_only(int byte) const;

 private:
  std::size_t size_;
  unsigned char* data_;
};

}  // namespace ductile::bench
