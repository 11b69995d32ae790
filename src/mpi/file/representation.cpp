#include "mpi/file/representation.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "mpi/binding/abi_profile.hpp"

namespace ductile::mpi {
namespace {

std::mutex representations_mutex;

std::list<Representation>& representations() {
  static auto& never_destroyed =
      *new std::list<Representation>{{"native", Representation::Kind::native},
                                     {"internal", Representation::Kind::native},
                                     {"external32", Representation::Kind::external32}};
  return never_destroyed;
}

const Representation* find_representation(std::string_view name) {
  const auto found = std::ranges::find(representations(), name, &Representation::name);
  return found != representations().end() ? &*found : nullptr;
}

}  // namespace

const Representation& representation_named(std::string_view name) {
  const std::lock_guard lock(representations_mutex);
  const Representation* found = find_representation(name);
  if (found == nullptr) {
    fail(ErrorClass::unsupported_datarep,
         "datarep is \"{}\", which is not \"native\", \"internal\" or \"external32\", and is not registered",
         name);
  }
  return *found;
}

void register_datarep(std::string_view name, ConversionFunction read, ConversionFunction write,
                      ExtentFunction extent, void* extra_state) {
  if (name.empty() || name.size() >= the_abi->max_datarep) {
    fail(ErrorClass::arg, "datarep has {} characters, and must have 1 to {}", name.size(),
         the_abi->max_datarep - 1);
  }
  const std::lock_guard lock(representations_mutex);
  if (find_representation(name) != nullptr) {
    fail(ErrorClass::dup_datarep, "datarep is \"{}\", which is defined already", name);
  }
  representations().push_back({std::string(name), Representation::Kind::registered, std::move(read),
                               std::move(write), std::move(extent), extra_state});
}

}  // namespace ductile::mpi
