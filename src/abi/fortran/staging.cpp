#include "abi/fortran/staging.hpp"

#include "abi/fortran/copies.hpp"

namespace ductile::fortran {
namespace {

constexpr DuctileRequestHooks copying_hooks{
    .before_start = [](void* copies) { static_cast<Copies*>(copies)->reload(); },
    .after_completion = [](void* copies) { static_cast<Copies*>(copies)->store(); },
    .release = [](void* copies) { delete static_cast<Copies*>(copies); },
};

constexpr const char* too_short = "the count and datatype reach beyond the end of the array section";

/// The datatype's extent if each item lies in one run of the section, and else 0.
MPI_Count extent_within_runs(const Section& section, MPI_Datatype datatype) {
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  MPI_Count first_byte = 0;
  MPI_Count true_extent = 0;
  const bool is_compact = PMPI_Type_get_extent_c(datatype, &lower_bound, &extent) == MPI_SUCCESS &&
                          PMPI_Type_get_true_extent_c(datatype, &first_byte, &true_extent) == MPI_SUCCESS &&
                          extent > 0 && first_byte >= 0 && first_byte + true_extent <= extent;
  return is_compact && section.fits(extent) ? extent : 0;
}

/// Whether C can take the arguments as they are, if only to report them.
bool needs_no_staging(const Section& section, const Staged& plain) {
  return section.is_contiguous() || plain.count <= 0 || plain.datatype == MPI_DATATYPE_NULL;
}

}  // namespace

Staged Staging::location(const ArrayDescriptor* descriptor) {
  return {fortran::buffer(descriptor->address)};
}

Staged Staging::memory(const ArrayDescriptor* descriptor) {
  if (!Section(*descriptor).is_contiguous()) {
    note_refusal(MPI_ERR_BUFFER, "the memory is an array section with gaps, and must be contiguous");
  }
  return location(descriptor);
}

Staged Staging::buffer(const ArrayDescriptor* descriptor, Flow flow) {
  const Section section(*descriptor);
  return section.is_contiguous() ? location(descriptor) : Staged{copy(section, flow)};
}

Staged Staging::typed(const ArrayDescriptor* descriptor, Flow flow, MPI_Count count, int datatype) {
  const Section section(*descriptor);
  const Staged plain{fortran::buffer(section.start()), count, from_integer<MPI_Datatype>(datatype)};
  if (needs_no_staging(section, plain)) {
    return plain;
  }
  const MPI_Count extent = extent_within_runs(section, plain.datatype);
  if (extent == 0) {
    return {copy(section, flow), count, plain.datatype};
  }
  if (count > section.size() / extent) {
    note_refusal(MPI_ERR_COUNT, too_short);
    return plain;
  }
  return {section.start(), 1, commit(section.describe(count, plain.datatype, extent))};
}

Staged Staging::partitioned(const ArrayDescriptor* descriptor, int partitions, MPI_Count count,
                            int datatype) {
  const Section section(*descriptor);
  const Staged plain{fortran::buffer(section.start()), count, from_integer<MPI_Datatype>(datatype)};
  if (needs_no_staging(section, plain) || partitions <= 0) {
    return plain;
  }
  const MPI_Count extent = extent_within_runs(section, plain.datatype);
  if (extent != 0 && count > section.size() / extent / partitions) {
    note_refusal(MPI_ERR_COUNT, too_short);
    return plain;
  }
  const MPI_Count period = extent != 0 ? section.period(count * extent) : 0;
  if (period == 0) {
    note_refusal(MPI_ERR_BUFFER,
                 "the partitions of this array section differ in shape; pass a contiguous array");
    return plain;
  }
  MPI_Datatype partition = section.describe(count, plain.datatype, extent);
  MPI_Datatype repeatable = MPI_DATATYPE_NULL;
  PMPI_Type_create_resized_c(partition, 0, period, &repeatable);
  PMPI_Type_free(&partition);
  return {section.start(), 1, commit(repeatable)};
}

char* Staging::text(char* characters, std::size_t length) {
  return copies().add_text(characters, length);
}

void** Staging::late_handle(int* target) {
  return copies().add_handle(target);
}

Copies& Staging::copies() {
  if (copies_ == nullptr) {
    copies_ = new Copies;
  }
  return *copies_;
}

void* Staging::copy(const Section& section, Flow flow) {
  if (until_ == Until::later) {
    note_refusal(MPI_ERR_BUFFER,
                 "an item of the datatype spans a gap of the array section; pass the whole array, with a "
                 "datatype that has the gaps");
    return nullptr;
  }
  void* address = copies().add_section(section, flow, until_ == Until::request_completes);
  if (address == nullptr) {
    note_refusal(MPI_ERR_NO_MEM, "there is no memory for a contiguous copy of the array section");
  }
  return address;
}

MPI_Datatype Staging::commit(MPI_Datatype datatype) {
  PMPI_Type_commit(&datatype);
  datatypes_[datatype_count_++] = datatype;
  return datatype;
}

void Staging::note_refusal(int error_class, const char* message) {
  error_class_ = error_class;
  refusal_ = message;
}

int Staging::refuse(const char* call, int object) const {
  return ductile_fortran_raise(call, object, error_class_, refusal_);
}

int Staging::conclude(int code, int* request) {
  while (datatype_count_ > 0) {
    PMPI_Type_free(&datatypes_[--datatype_count_]);
  }
  if (copies_ == nullptr) {
    return code;
  }
  if (until_ == Until::request_completes && code == MPI_SUCCESS) {
    copies_->store_handles();
    auto hooked = from_integer<MPI_Request>(*request);
    code = ductile_fortran_hook_request(&hooked, &copying_hooks, copies_);
    *request = to_integer(hooked);
    return code;
  }
  copies_->store();
  delete copies_;
  return code;
}

}  // namespace ductile::fortran
