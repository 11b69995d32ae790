#include "mpi/file/positioning.hpp"

#include "base/checked.hpp"
#include "base/error_of.hpp"
#include "mpi/binding/abi_profile.hpp"
#include "mpi/binding/text.hpp"
#include "mpi/datatype/recipe.hpp"
#include "mpi/file/common_outcome.hpp"

namespace ductile::mpi {
namespace {

Count sought(const File& file, Count current, Count offset, int whence) {
  file.mode.require_random_access();
  Count origin = 0;
  if (whence != constant::seek_set) {
    origin = whence == constant::seek_cur ? current : file.view->etypes_before(file.storage.size());
  }
  const Count target = checked_add(origin, offset);
  if (target < 0) {
    fail(ErrorClass::arg, "offset is {}, which leads to the position {}", offset, target);
  }
  return target;
}

Displacement meant_displacement(const File& file, Displacement given, Count shared_position) {
  const bool is_current = given == the_abi->current_displacement;
  if (is_current != file.mode.has(&FileModes::sequential)) {
    fail(ErrorClass::arg, "disp is {}, and must be MPI_DISPLACEMENT_CURRENT just if the file is sequential",
         given);
  }
  return is_current ? file.view->offset_of_etype(shared_position) : given;
}

}  // namespace

void file_set_view(File& file, Displacement displacement, Datatype& etype, Datatype& filetype,
                   std::string_view datarep, const Info* info) {
  file.settle();
  const Count shared_position =
      file.mode.has(&FileModes::sequential) ? file.shared_pointer.advance_together(0) : 0;
  Ref<const io::View> view;
  const std::optional<Error> refusal = error_of([&] {
    view = make_ref<const io::View>(meant_displacement(file, displacement, shared_position), etype, filetype,
                                    representation_named(datarep), !file.mode.has(&FileModes::read_only));
  });
  auto name = static_cast<Count>(std::hash<std::string_view>()(datarep));
  Count extent = view ? view->etype_extent() : 0;
  Count has_short_runs = view && view->has_runs_shorter_than(io::dense_pitch) ? 1 : 0;
  io::succeed_or_fail_together(*file.comm, refusal,
                               {{name, "datarep"}, {extent, "the extent of etype"}, {has_short_runs}});
  file.view = view;
  file.has_short_runs = has_short_runs != 0;
  file.pointer = 0;
  file.shared_pointer.set(0);
  file.hints = file.hints.updated(*file.comm, info);
}

void file_get_view(const File& file, Count& displacement, HandleOf<Datatype>& etype,
                   HandleOf<Datatype>& filetype, char* datarep) {
  displacement = file.view->displacement();
  etype = RecipePart::of(file.view->etype()).publish();
  filetype = RecipePart::of(file.view->filetype()).publish();
  copy_text(file.view->representation().name, datarep, the_abi->max_datarep);
}

void file_get_type_extent(const File& file, const Datatype& type, Count& extent) {
  extent = io::stored_layout(file.view->representation(), type)->extent();
}

void file_seek(File& file, Count offset, int whence) {
  file.pointer = sought(file, file.pointer, offset, whence);
}

void file_seek_shared(File& file, Count offset, int whence) {
  const Count current = file.shared_pointer.advance_together(0);
  Count target = 0;
  Count origin = whence;
  const std::optional<Error> refusal = error_of([&] { target = sought(file, current, offset, whence); });
  io::succeed_or_fail_together(*file.comm, refusal, {{offset, "offset"}, {origin, "whence"}, {target}});
  file.shared_pointer.set(target);
}

void file_get_position(const File& file, Count& offset) {
  file.mode.require_random_access();
  offset = file.pointer;
}

void file_get_position_shared(File& file, Count& offset) {
  offset = file.shared_pointer.advance(0);
}

void file_get_byte_offset(const File& file, Count offset, Count& displacement) {
  displacement = file.view->offset_of_etype(offset);
}

}  // namespace ductile::mpi
