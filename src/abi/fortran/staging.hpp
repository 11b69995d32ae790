#pragma once

#include "abi/fortran/array_descriptor.hpp"
#include "abi/fortran/handles.hpp"

namespace ductile::fortran {

class Copies;
class Section;

/// For how long the library uses a call's buffers.
enum class Until { call_returns, request_completes, later };

/// What C gets in place of a buffer, and of its count and datatype if it has those.
struct Staged {
  void* address;
  MPI_Count count = 0;
  MPI_Datatype datatype = MPI_DATATYPE_NULL;
};

/// The error source of a call that has no object.
inline constexpr int no_object = -1;

/// Prepares the arguments of one call that C cannot use where they are: array sections with gaps, and outputs
/// that come when a request completes. A section becomes a datatype if it can, and else is copied.
class Staging {
 public:
  explicit Staging(Until until) : until_(until) {}
  Staging(const Staging&) = delete;

  /// A buffer of which only the first element counts.
  static Staged location(const ArrayDescriptor* descriptor);
  /// Memory that the program gives to the library.
  Staged memory(const ArrayDescriptor* descriptor);
  Staged buffer(const ArrayDescriptor* descriptor, Flow flow);
  Staged typed(const ArrayDescriptor* descriptor, Flow flow, MPI_Count count, int datatype);
  Staged partitioned(const ArrayDescriptor* descriptor, int partitions, MPI_Count count, int datatype);

  char* text(char* characters, std::size_t length);

  template <class Handle>
  Handle* handle(int* target) {
    return reinterpret_cast<Handle*>(late_handle(target));
  }

  bool has_refusal() const { return refusal_ != nullptr; }
  /// Raises the error for a refused argument. It is called instead of the C function.
  int refuse(const char* call, int object) const;

  /// Takes the C call's result, and returns the one for the program. It must be called.
  int conclude(int code, int* request);

 private:
  Copies& copies();
  void** late_handle(int* target);
  void* copy(const Section& section, Flow flow);
  MPI_Datatype commit(MPI_Datatype datatype);
  void note_refusal(int error_class, const char* message);

  Until until_;
  int error_class_ = MPI_SUCCESS;
  const char* refusal_ = nullptr;
  Copies* copies_ = nullptr;
  /// The temporary datatypes of sections. No call needs more than two.
  std::array<MPI_Datatype, 2> datatypes_;
  int datatype_count_ = 0;
};

}  // namespace ductile::fortran
