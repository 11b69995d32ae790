#include "mpi/store/store.hpp"

#include <limits>

#include "base/error_of.hpp"
#include "mpi/comm/party.hpp"
#include "mpi/job/process.hpp"
#include "mpi/lifecycle/lifecycle.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

runtime::StoreClient& the_store() {
  the_lifecycle->require_in_use();
  return this_process().store();
}

std::string checked_store_name(std::string_view name) {
  constexpr Bytes longest = 4096;
  if (name.empty() || name.size() > longest) {
    fail(ErrorClass::arg, "name has {} characters, and must have 1 to {}", name.size(), longest);
  }
  return std::string(name);
}

template <class Byte>
std::span<Byte> checked_range(Count offset, Byte* buf, Count bytes) {
  if (offset < 0 || bytes < 0) {
    fail(ErrorClass::arg, "offset is {} and bytes is {}, and neither may be negative", offset, bytes);
  }
  if (bytes > std::numeric_limits<Count>::max() - offset) {
    fail(ErrorClass::arg, "offset is {} and bytes is {}, and their sum overflows an MPI_Count", offset,
         bytes);
  }
  if (buf == nullptr && bytes > 0) {
    fail(ErrorClass::buffer, "buf is a null pointer, and bytes is {}", bytes);
  }
  return {buf, static_cast<Bytes>(bytes)};
}

}  // namespace

void store_put(std::string_view name, Count offset, const void* buf, Count bytes) {
  the_store().put(checked_store_name(name), offset,
                  checked_range(offset, static_cast<const std::byte*>(buf), bytes));
}

void store_commit(Comm& comm) {
  const auto error = error_of([&] { the_store().commit(comm.endpoint(), next_party(comm)); });
  if (!error) {
    return;
  }
  // Only failures and revocations go to the communicator's error handler.
  if (error->error_class() == ErrorClass::proc_failed || error->error_class() == ErrorClass::revoked ||
      error->error_class() == ErrorClass::reinit) {
    throw ScopedError(*error, Ref(&comm));
  }
  throw Error(*error);
}

void store_get(std::string_view name, Count offset, void* buf, Count bytes, bool& found) {
  found = the_store().get(checked_store_name(name), offset,
                          checked_range(offset, static_cast<std::byte*>(buf), bytes));
}

void store_size(std::string_view name, Count& bytes) {
  const auto size = the_store().size_of(checked_store_name(name));
  bytes = size ? static_cast<Count>(*size) : -1;
}

}  // namespace ductile::mpi
