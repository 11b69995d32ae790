// The attributes that every communicator has, in the numbers of the program's ABI.
#include <algorithm>
#include <array>
#include <limits>

#include "mpi/binding/abi_profile.hpp"
#include "mpi/comm/comm.hpp"
#include "mpi/errors/error_codes.hpp"
#include "mpi/job/hosts.hpp"
#include "mpi/job/process.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

struct Attribute {
  int keyval;
  int value;
};

auto unchanging_attributes() {
  const control::Welcome& welcome = this_process().welcome();
  return std::array{
      Attribute{constant::tag_ub, std::numeric_limits<Tag>::max()},
      // Every rank can do I/O, and none is a host.
      Attribute{constant::io, the_abi->rank_to_abi(constant::any_source)},
      Attribute{constant::host, the_abi->rank_to_abi(constant::proc_null)},
      Attribute{constant::appnum, static_cast<int>(welcome.program_index)},
      Attribute{constant::universe_size, static_cast<int>(welcome.universe_size)},
      Attribute{constant::ft, welcome.tolerates_failures ? 1 : 0},
  };
}

/// Null if the keyval is none of them. The program may keep the pointer.
const int* predefined_comm_attribute(int keyval) {
  if (keyval == constant::lastusedcode) {
    return the_error_codes->last_used();
  }
  if (keyval == constant::wtime_is_global) {
    static constexpr int no = 0;
    static constexpr int yes = 1;
    return job_has_always_had_one_host() ? &yes : &no;
  }
  static const auto attributes = unchanging_attributes();
  const auto* found = std::ranges::find(attributes, keyval, &Attribute::keyval);
  return found != attributes.end() ? &found->value : nullptr;
}

}  // namespace

std::optional<void*> Comm::predefined_attribute(int keyval) {
  const int* value = predefined_comm_attribute(keyval);
  return value != nullptr ? std::optional<void*>(const_cast<int*>(value)) : std::nullopt;
}

}  // namespace ductile::mpi
