#include "mpi/file/view.hpp"

#include <unordered_map>

#include "base/checked.hpp"

namespace ductile::mpi::io {
namespace {

/// No file system goes so far, and sums of offsets below it do not overflow.
constexpr Displacement offset_limit = Displacement{1} << 62;

/// How runs follow one another. Each is worse than the one before.
enum class RunOrder { ascending, unexamined, overlapping, backwards };

struct Shape {
  RunOrder order = RunOrder::ascending;
  /// Where the last run starts and ends, from the first byte.
  Displacement last_start = 0;
  Displacement last_end = 0;
  Bytes runs = 0;

  /// The order of the runs once another follows at `start`.
  RunOrder followed_at(Displacement start) const {
    return std::max(order, start < last_start ? RunOrder::backwards
                           : start < last_end ? RunOrder::overlapping
                                              : order);
  }
};

/// Lists are shared between patterns, so each is looked at once.
class ShapeFinder {
 public:
  Shape of(const datatype::Pattern& pattern) {
    const Shape unit = pattern.inner
                           ? of(*pattern.inner)
                           : Shape{.last_end = static_cast<Displacement>(pattern.unit_size), .runs = 1};
    const Displacement last_unit = (pattern.count - 1) * pattern.stride;
    return {pattern.count > 1 ? unit.followed_at(pattern.stride) : unit.order, last_unit + unit.last_start,
            last_unit + unit.last_end, static_cast<Bytes>(pattern.count) * unit.runs};
  }

 private:
  Shape of(const datatype::PatternList& list) {
    // This bounds the recursion, and costs a deeper type only speed.
    constexpr std::size_t deepest_examined = 64;
    if (list.depth > deepest_examined) {
      return {.order = RunOrder::unexamined, .runs = 1};
    }
    if (const auto known = lists_.find(&list); known != lists_.end()) {
      return known->second;
    }
    Shape whole;
    for (const datatype::Pattern& part : list.parts) {
      const Shape shape = of(part);
      whole = {std::max(whole.followed_at(part.offset), shape.order), part.offset + shape.last_start,
               part.offset + shape.last_end, whole.runs + shape.runs};
    }
    return lists_[&list] = whole;
  }

  std::unordered_map<const datatype::PatternList*, Shape> lists_;
};

/// The standard names no class for these errors, and MPI_ERR_IO is what programs know from other libraries.
Shape checked_shape(const datatype::Layout& layout, const char* argument, bool is_writable) {
  if (layout.size() == 0) {
    return {};
  }
  if (layout.true_lower_bound() < 0 || layout.extent() < 0) {
    fail(ErrorClass::io, "{} starts at {} and has the extent {}, and neither may be negative", argument,
         layout.true_lower_bound(), layout.extent());
  }
  const Shape shape = ShapeFinder().of(layout.type_map().pattern);
  if (shape.order == RunOrder::backwards) {
    fail(ErrorClass::io, "{} has displacements that decrease", argument);
  }
  if (shape.order == RunOrder::overlapping && is_writable) {
    fail(ErrorClass::io, "{} overlaps itself, and the file is open for writing", argument);
  }
  return shape;
}

Ref<Datatype> committed(Datatype& type, const char* argument) {
  if (!type.is_committed()) {
    fail(ErrorClass::type, "{} is {:#x}, which has not been committed", argument, number(type.handle()));
  }
  return Ref(&type);
}

}  // namespace

View::View(Displacement displacement, Datatype& etype, Datatype& filetype,
           const Representation& representation, bool is_writable)
    : displacement_(displacement),
      etype_(committed(etype, "etype")),
      filetype_(committed(filetype, "filetype")),
      representation_(representation),
      tile_(stored_layout(representation, filetype)) {
  if (displacement < 0 || displacement >= offset_limit) {
    fail(ErrorClass::arg, "disp is {}, and must be from 0 to 2^62", displacement);
  }
  const datatype::LayoutRef stored_etype = stored_layout(representation, etype);
  checked_shape(*stored_etype, "etype", is_writable);
  etype_size_ = stored_etype->size();
  etype_extent_ = stored_etype->extent();
  if (etype_size_ == 0 || tile_->size() % etype_size_ != 0) {
    fail(ErrorClass::type, "filetype has {} bytes, and so is not made of etype, which has {}", tile_->size(),
         etype_size_);
  }
  const Shape shape = checked_shape(*tile_, "filetype", is_writable);
  tile_ascends_ = shape.order == RunOrder::ascending;
  if (tile_->size() > 0) {
    is_one_run_ = tile_->is_contiguous(2);
    mean_run_ = tile_->size() / shape.runs;
  }
}

Bytes View::checked_position(Count etypes, Bytes size) const {
  if (etypes < 0) {
    fail(ErrorClass::arg, "offset is {}, and must not be negative", etypes);
  }
  if (size == 0) {
    return 0;
  }
  if (tile_->size() == 0) {
    fail(ErrorClass::type, "the view's filetype is empty, and so has no room for {} bytes", size);
  }
  __extension__ using Wide = __int128;
  const Wide end = Wide{etypes} * etype_size_ + size;
  const Wide first_tile_end = Wide{displacement_} + tile_->true_lower_bound() + tile_->true_extent();
  if (end >= offset_limit || first_tile_end + (end - 1) / tile_->size() * tile_->extent() >= offset_limit) {
    fail(ErrorClass::arg, "offset is {}, and {} bytes from there lie beyond the largest file", etypes, size);
  }
  return static_cast<Bytes>(etypes) * etype_size_;
}

Displacement View::offset_of(Bytes position) const {
  return displacement_ + datatype::Cursor(*tile_, position).next(1).offset;
}

bool View::ascends(Bytes position, Bytes size) const {
  const bool is_in_one_tile = position % tile_->size() + size <= tile_->size();
  return tile_ascends_ && (is_in_one_tile || tile_->extent() >= tile_->true_extent());
}

Extent View::extent_of(Bytes position, Bytes size) const {
  if (ascends(position, size)) {
    return {offset_of(position), offset_of(position + size - 1) + 1};
  }
  const auto start_of_tile_at = [&](Bytes place) {
    return displacement_ + tile_->true_lower_bound() +
           static_cast<Count>(place / tile_->size()) * tile_->extent();
  };
  return {start_of_tile_at(position), start_of_tile_at(position + size - 1) + tile_->true_extent()};
}

Bytes View::size_before(Displacement offset, Bytes position, Bytes size) const {
  Bytes least = 0;
  while (least < size) {
    const Bytes middle = least + (size - least) / 2;
    if (offset_of(position + middle) < offset) {
      least = middle + 1;
    } else {
      size = middle;
    }
  }
  return least;
}

Count View::etypes_before(Displacement file_size) const {
  const Displacement first =
      tile_->size() > 0 ? checked_add(displacement_, tile_->true_lower_bound()) : file_size;
  if (file_size <= first) {
    return 0;
  }
  const Count tiles = tile_->extent() > 0 ? (file_size - 1 - first) / tile_->extent() + 1 : 1;
  const auto candidates = static_cast<Bytes>(checked_multiply(tiles, static_cast<Count>(tile_->size())));
  const Bytes size = size_before(file_size, checked_position(0, candidates), candidates);
  return static_cast<Count>(divide_rounding_up(size, etype_size_));
}

Displacement View::offset_of_etype(Count etypes) const {
  if (tile_->size() == 0 && etypes >= 0) {
    return displacement_;
  }
  return offset_of(checked_position(etypes, 1));
}

void View::for_each(Bytes position, Bytes size,
                    FunctionRef<bool(const datatype::StridedBlocks&)> visit) const {
  for (datatype::Cursor cursor(*tile_, position); size > 0;) {
    datatype::StridedBlocks runs = cursor.next(size);
    runs.offset += displacement_;
    size = visit(runs) ? size - runs.total_size() : 0;
  }
}

}  // namespace ductile::mpi::io
