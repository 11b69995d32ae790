#pragma once

#include <string>

#include "mpi/binding/callbacks.hpp"
#include "mpi/datatype/datatype.hpp"

namespace ductile::mpi {

/// How data is stored in a file.
struct Representation {
  enum class Kind { native, external32, registered };

  std::string name;
  Kind kind;
  ConversionFunction read;
  ConversionFunction write;
  ExtentFunction extent;
  void* extra_state = nullptr;
};

/// A representation lasts as long as the process. This fails if there is none of that name.
const Representation& representation_named(std::string_view name);

void register_datarep(std::string_view name, ConversionFunction read, ConversionFunction write,
                      ExtentFunction extent, void* extra_state);

}  // namespace ductile::mpi
