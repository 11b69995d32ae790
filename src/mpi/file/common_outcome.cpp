#include "mpi/file/common_outcome.hpp"

#include <array>
#include <vector>

#include "mpi/binding/text.hpp"

namespace ductile::mpi::io {
namespace {

[[noreturn]] void fail_together(Comm& comm, Rank first, const std::optional<Error>& own) {
  struct {
    ErrorClass error_class{};
    std::array<char, 508> text{};
  } report;
  if (comm.rank() == first) {
    report.error_class = own->error_class();
    copy_text(own->what(), report.text.data(), report.text.size());
  }
  comm.collectives().broadcast(std::as_writable_bytes(std::span(&report, 1)), first);
  if (own) {
    throw Error(*own);
  }
  fail(report.error_class, "at rank {}, {}", first, report.text.data());
}

}  // namespace

void succeed_or_fail_together(Comm& comm, const std::optional<Error>& own,
                              std::initializer_list<CommonValue> common_values) {
  // The maximum of the values' complements is the complement of their minimum, so one reduction finds both.
  std::vector<Count> values{own ? comm.size() - comm.rank() : 0};
  for (const CommonValue& common : common_values) {
    values.insert(values.end(), {common.value, ~common.value});
  }
  comm.collectives().allreduce(std::as_writable_bytes(std::span(values)), datatype::ElementType::int64,
                               datatype::ReduceOp::max);
  if (values[0] != 0) {
    fail_together(comm, comm.size() - static_cast<Rank>(values[0]), own);
  }
  const Count* extremes = &values[1];
  for (const CommonValue& common : common_values) {
    if (common.must_match != nullptr && extremes[0] != ~extremes[1]) {
      fail(ErrorClass::not_same, "{} is not the same at all ranks", common.must_match);
    }
    common.value = extremes[0];
    extremes += 2;
  }
}

}  // namespace ductile::mpi::io
