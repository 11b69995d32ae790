#pragma once

#include <array>
#include <string_view>

namespace ductile {

struct AbiNames {
  std::string_view title;
  /// The value of the wrappers' flag --abi.
  std::string_view flag;
  /// The files by which programs ask for its libraries, with that for C first. The list ends in empty ones.
  std::array<std::string_view, 6> libraries;
};

inline constexpr std::array<AbiNames, 3> abi_names{{
    {"standard", "standard", {"libmpi_abi.so.1", "libmpifort_abi.so.1"}},
    {"MPICH",
     "mpich",
     {"libmpi.so.12", "libmpifort.so.12", "libmpicxx.so.12", "libmpich.so.12", "libmpichfort.so.12",
      "libmpichcxx.so.12"}},
    {"Open MPI",
     "openmpi",
     {"libmpi.so.40", "libmpi_mpifh.so.40", "libmpi_usempi.so.40", "libmpi_usempi_ignore_tkr.so.40",
      "libmpi_usempif08.so.40", "libmpi_cxx.so.40"}},
}};

}  // namespace ductile
